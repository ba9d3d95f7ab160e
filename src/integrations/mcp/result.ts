import type { Failure } from '../../core/errors.ts';

type Block = { type: 'text'; text: string } | { type: 'image'; data: string; mimeType: string };

/** The first block is one JSON document. It is not repeated as `structuredContent`, which would double its size. */
export type ToolResult = { content: Block[]; isError?: boolean };

export const succeeded = (fields: object, ...more: Block[]): ToolResult => ({
  content: [{ type: 'text', text: JSON.stringify({ ok: true, ...fields }) }, ...more],
});

export const failed = (error: Failure, fields: object = {}): ToolResult => ({
  content: [{ type: 'text', text: JSON.stringify({ ok: false, error, ...fields }) }],
  isError: true,
});
