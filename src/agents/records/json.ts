import type { Host } from '../../hosts/host.ts';
import type { EndedStep, RecordStep, UsageStep } from '../kind.ts';

/** Records come from unknown versions of other programs. These helpers read any shape without throwing. */
export type Fields = Record<string, unknown>;

export const fieldsOf = (value: unknown): Fields => (typeof value === 'object' && value ? (value as Fields) : {});

export const stringOf = (value: unknown): string => (typeof value === 'string' ? value : '');

export const countOf = (value: unknown): number =>
  typeof value === 'number' && Number.isFinite(value) && value > 0 ? value : 0;

export const timeOf = (value: unknown): number => countOf(typeof value === 'string' ? Date.parse(value) : value);

export const listOf = (value: unknown): Fields[] => (Array.isArray(value) ? value.map(fieldsOf) : []);

export function parseFields(json: string): Fields {
  // Failing to parse is slow, and a damaged file can have many lines.
  if (!/^\s*[{[]/.test(json)) return {};
  try {
    return fieldsOf(JSON.parse(json));
  } catch {
    return {};
  }
}

/** The text of a message's content, which is a string or a list of blocks. */
export function textIn(content: unknown): string {
  if (typeof content === 'string') return content;
  const texts = listOf(content).filter(({ type }) => type === 'text');
  return texts.map(({ text }) => stringOf(text)).join('\n');
}

/** Reads a small JSON file. Empty if the file is missing or half written. */
export async function readJson(host: Host, path: string): Promise<Fields> {
  return parseFields((await host.readPart(path, 0, 256_000)).toString());
}

export async function readHeader(host: Host, path: string, maxBytes: number): Promise<Fields> {
  const head = await host.readPart(path, 0, maxBytes);
  return parseFields(head.toString('utf8', 0, Math.max(head.indexOf(10), 0)));
}

export function endedStep(at: number, outcome: EndedStep['outcome'], rest: Partial<EndedStep> = {}): EndedStep {
  const { answer, error, provisional = false } = rest;
  return { type: 'ended', at, outcome, answer: answer || null, error: error || null, provisional };
}

/** A provider's failure. With no HTTP status, a rate limit is recognised by its wording. */
export function errorStep(at: number, error: string, { status = 0, provisional = false } = {}): EndedStep {
  const isLimit = status ? status === 429 : /\b429\b|rate.?limit|usage.?limit|too many requests|quota/i.test(error);
  return endedStep(at, isLimit ? 'rate_limit' : 'provider_error', { error, provisional });
}

export function usageSteps(
  counts: Record<Exclude<keyof UsageStep, 'type' | 'cost'>, unknown>,
  cost?: unknown,
): RecordStep[] {
  const usage: UsageStep = {
    type: 'usage',
    input: countOf(counts.input),
    output: countOf(counts.output),
    cache_read: countOf(counts.cache_read),
    cache_write: countOf(counts.cache_write),
    ...(countOf(cost) > 0 && { cost: countOf(cost) }),
  };
  return usage.input + usage.output + usage.cache_read + usage.cache_write > 0 || usage.cost ? [usage] : [];
}

export function sliceLastTurn(steps: RecordStep[]): RecordStep[] {
  const start = steps.findLastIndex(({ type }) => type === 'prompt');
  return steps.slice(Math.max(start, 0));
}
