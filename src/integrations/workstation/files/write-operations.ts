import * as z from 'zod';
import { ClankieError } from '../../../core/errors.ts';
import { change } from '../../../core/operations.ts';
import { draftPatch } from '../patch/draft.ts';
import type { PathPolicy } from '../roots/path-policy.ts';
import { workstationInputs } from '../shapes.ts';
import { draftEdit, draftWrite } from './edit.ts';
import type { WriteHistory } from './write-history.ts';
import type { FileWriter } from './writer.ts';

export function writeOperations({
  fence,
  marks,
  writer,
}: {
  fence: PathPolicy;
  marks: WriteHistory;
  writer: FileWriter;
}) {
  return {
    'fs.edit': change({
      summary: 'Replace text that occurs once in a file.',
      grant: 'files',
      input: workstationInputs['fs.edit'],
      output: z.object({ path: z.string(), replaced: z.int(), bytes_before: z.int(), bytes_after: z.int() }),
      plan: (input, { caller }) =>
        writer.plan({ ...input, caller: caller.id }, 'file_error', async () =>
          draftEdit(await fence.resolveForWrite(input.path), input.old_string, input.new_string),
        ),
    }),

    'fs.write': change({
      summary: 'Make a file and the folders above it, or replace one.',
      grant: 'files',
      input: workstationInputs['fs.write'],
      output: z.object({ path: z.string(), created: z.boolean(), overwritten: z.boolean(), bytes: z.int() }),
      plan: (input, { caller }) =>
        writer.plan({ ...input, caller: caller.id }, 'file_error', async () => {
          if (input.path.endsWith('/')) throw new ClankieError('invalid_input', `${input.path} names a folder.`);
          const { change, result } = draftWrite(await fence.resolveForWrite(input.path), input.content);
          if (change.before && !input.overwrite && !marks.isAllOwn(caller.id, change)) {
            throw new ClankieError('overwrite_confirmation_required', `${result.path} exists.`);
          }
          return { changes: [change], result };
        }),
    }),

    'fs.patch': change({
      summary: "Apply a patch, in Codex's envelope or as a unified diff, wholly or not at all.",
      grant: 'files',
      input: workstationInputs['fs.patch'],
      output: z.object({
        summary: z.string(),
        affected_files: z.array(z.string()),
        additions: z.int(),
        removals: z.int(),
        dry_run: z.boolean(),
        warnings: z.array(z.string()).describe('For a dry run, what the gates would refuse'),
      }),
      async plan(input, { caller }) {
        const asker = { ...input, caller: caller.id };
        const draft = async () => {
          const { changes, result } = await draftPatch(fence, input.root, input.patch);
          const refusals = input.dry_run ? await writer.findRefusals(asker, changes) : [];
          const warnings = refusals.map(({ message, hint }) => `${message} ${hint}`);
          return { changes, result: { ...result, dry_run: input.dry_run, warnings } };
        };
        if (!input.dry_run) return writer.plan(asker, 'patch_commit_failed', draft);
        const { result } = await draft();
        return { commit: () => result };
      },
    }),
  };
}
