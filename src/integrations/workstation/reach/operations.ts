import * as z from 'zod';
import { failureSchema, noInput, query } from '../../../core/operations.ts';
import { layoutSchema } from '../../../herdr/layout.ts';
import type { Dirtiness } from '../git/dirtiness.ts';
import type { Gates } from './gates.ts';
import type { LayoutMemory } from './layout-memory.ts';
import type { Roots } from './roots.ts';

type Parts = { layout: LayoutMemory; roots: Roots; dirtiness: Dirtiness; gates: Gates };

export type RootOperations = ReturnType<typeof rootOperations>;

export function rootOperations({ layout, roots, dirtiness, gates }: Parts) {
  return {
    'herdr.layout': query({
      summary: 'The workspaces, tabs and panes. With a `reason`, they are those last seen, at `as_of`.',
      grant: 'read',
      input: noInput,
      output: layoutSchema.extend({ as_of: z.string().nullable(), reason: failureSchema.nullable() }),
      run: () => layout.recall(),
    }),

    roots: query({
      summary: 'List the folders that the file, Git and command tools may reach.',
      grant: 'read',
      input: noInput,
      output: z.object({
        roots: z.array(
          z.object({
            root: z.string(),
            source: z.enum(['pane', 'task', 'settings']),
            workspace_ids: z.array(z.string()),
            dirty: z.boolean().nullable().describe('Null outside Git, and if Git is slow to say'),
          }),
        ),
        read_only: z.boolean(),
      }),
      async run() {
        const listed = await roots.list();
        return { roots: await dirtiness.mark(listed, layout.freshFrom), read_only: gates.isReadOnly() };
      },
    }),
  };
}
