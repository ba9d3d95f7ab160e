import * as z from 'zod';
import { query } from '../../../core/operations.ts';
import type { ReadOnlyGit } from '../../../git/read-only.ts';
import type { Environment } from '../../../hosts/environment.ts';
import type { PathPolicy } from '../roots/path-policy.ts';
import { workstationInputs } from '../shapes.ts';
import { ENCODINGS } from './encoding.ts';
import { search } from './grep.ts';
import { readImage } from './image.ts';
import { ENTRY_TYPES, listFolder } from './list.ts';
import { readPage } from './read.ts';
import type { WriteHistory } from './write-history.ts';

type Parts = { fence: PathPolicy; git: ReadOnlyGit; marks: WriteHistory; env: Environment };

export function readOperations({ fence, git, marks, env }: Parts) {
  return {
    'fs.read': query({
      summary: 'Read a page of a text file.',
      grant: 'files',
      input: workstationInputs['fs.read'],
      output: z.object({
        path: z.string(),
        content: z.string(),
        lines: z.object({ start: z.int(), end: z.int(), total: z.int() }),
        next_start_line: z.int().nullable(),
        next_offset: z.int().nullable().describe('Set when the page ends inside a long line'),
        truncated: z.boolean(),
        truncated_by: z.enum(['lines', 'bytes']).nullable(),
        encoding: z.enum(ENCODINGS),
      }),
      async run(input, { caller, signal }) {
        const spot = await fence.resolve(input.path);
        const { result, version } = await readPage(spot, input, signal);
        marks.noteRead(caller.id, spot.real, version);
        return result;
      },
    }),

    'fs.list': query({
      summary: 'List a folder.',
      grant: 'files',
      input: workstationInputs['fs.list'],
      output: z.object({
        path: z.string(),
        entries: z.array(
          z.object({
            name: z.string(),
            type: z.enum(ENTRY_TYPES),
            size: z.int().nullable(),
            mtime: z.string().nullable(),
          }),
        ),
        truncated: z.boolean(),
        next_offset: z.int().nullable(),
        withheld: z.int().describe('Names left out as secrets'),
      }),
      run: (input, { signal }) => listFolder(input, { fence, git, signal }),
    }),

    'fs.grep': query({
      summary: 'Search the files in a folder, or one file.',
      grant: 'files',
      input: workstationInputs['fs.grep'],
      output: z.object({
        root: z.string().describe('Where the names of the files start'),
        matches: z.array(z.object({ file: z.string(), line: z.int(), column: z.int(), content: z.string() })),
        truncated: z.boolean(),
        warnings: z.array(z.string()),
      }),
      run: (input, { signal }) => search(input, { fence, env, signal }),
    }),

    'fs.image': query({
      summary: 'Read a PNG, JPEG, GIF or WebP image.',
      grant: 'files',
      input: workstationInputs['fs.image'],
      output: z.object({ data: z.string().describe('Base64'), mime_type: z.string(), bytes: z.int() }),
      run: async ({ path, max_bytes }) => readImage(await fence.resolve(path), max_bytes),
    }),
  };
}
