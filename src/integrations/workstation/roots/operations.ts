import * as z from 'zod';
import { failureSchema, noInput, query } from '../../../core/operations.ts';
import { layoutSchema } from '../../../herdr/layout.ts';
import type { DirtyCache } from '../git/dirty-cache.ts';
import type { LayoutCache } from './layout-cache.ts';
import type { Roots } from './roots.ts';
import type { WriteGuard } from './write-guard.ts';

type Parts = { layout: LayoutCache; roots: Roots; dirtiness: DirtyCache; gates: WriteGuard };

export type RootOperations = ReturnType<typeof rootOperations>;

export function rootOperations({ layout, roots, dirtiness, gates }: Parts) {
  return {
    'herdr.layout': query({
      summary: 'The workspaces, tabs and panes. With a `reason`, they are those last seen, at `as_of`.',
      grant: 'read',
      input: noInput,
      output: layoutSchema.extend({ as_of: z.string().nullable(), reason: failureSchema.nullable() }),
      run: () => layout.get(),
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
        return { roots: await dirtiness.annotate(listed, layout.freshFrom), read_only: gates.isReadOnly() };
      },
    }),
  };
}
