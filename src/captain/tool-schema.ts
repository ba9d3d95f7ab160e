import type { PiTool } from './pi.ts';

/** A tool's parameters without these keywords. Every request carries every tool, so each word is paid for each time. */
export const withoutKeywords = (schema: object, keywords: string[]): PiTool['parameters'] =>
  // A parameter that is named like a keyword has an object for its value.
  JSON.parse(
    JSON.stringify(schema, (key, value) => (keywords.includes(key) && typeof value !== 'object' ? undefined : value)),
  );
