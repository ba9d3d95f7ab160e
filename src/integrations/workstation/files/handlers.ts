import { ClankieError } from '../../../core/errors.ts';
import type { ReadOnlyGit } from '../../../git/read-only.ts';
import type { Environment } from '../../../hosts/environment.ts';
import type { WorkstationHandlers } from '../operations.ts';
import { draftPatch } from '../patch/draft.ts';
import type { PathPolicy } from '../roots/path-policy.ts';
import { draftEdit, draftWrite } from './edit.ts';
import { search } from './grep.ts';
import { listFolder } from './list.ts';
import { readImage, readPage } from './read.ts';
import type { WriteHistory } from './write-history.ts';
import type { FileWriter } from './writer.ts';

type Dependencies = {
  policy: PathPolicy;
  git: ReadOnlyGit;
  history: WriteHistory;
  writer: FileWriter;
  env: Environment;
};

export function fileHandlers({ policy, git, history, writer, env }: Dependencies): WorkstationHandlers<`fs.${string}`> {
  return {
    async 'fs.read'(input, { caller, signal }) {
      const target = await policy.resolve(input.path);
      const { result, version } = await readPage(target, input, signal);
      history.noteRead(caller.id, target.real, version);
      return result;
    },

    'fs.list': (input, { signal }) => listFolder(input, { policy, git, signal }),

    'fs.grep': (input, { signal }) => search(input, { policy, env, signal }),

    'fs.image': async ({ path, max_bytes }) => readImage(await policy.resolve(path), max_bytes),

    'fs.edit': (input, { caller }) =>
      writer.plan({ ...input, caller: caller.id }, 'file_error', async () =>
        draftEdit(await policy.resolveForWrite(input.path), input.old_string, input.new_string),
      ),

    'fs.write': (input, { caller }) =>
      writer.plan({ ...input, caller: caller.id }, 'file_error', async () => {
        if (input.path.endsWith('/')) throw new ClankieError('invalid_input', `${input.path} names a folder.`);
        const { change, result } = draftWrite(await policy.resolveForWrite(input.path), input.content);
        if (change.before && !input.overwrite && !history.isAllOwn(caller.id, change)) {
          throw new ClankieError('overwrite_confirmation_required', `${result.path} exists.`);
        }
        return { changes: [change], result };
      }),

    async 'fs.patch'(input, { caller }) {
      const requester = { ...input, caller: caller.id };
      const draft = async () => {
        const { changes, result } = await draftPatch(policy, input.root, input.patch);
        const refusals = input.dry_run ? await writer.findRefusals(requester, changes) : [];
        const warnings = refusals.map(({ message, hint }) => `${message} ${hint}`);
        return { changes, result: { ...result, dry_run: input.dry_run, warnings } };
      };
      if (!input.dry_run) return writer.plan(requester, 'patch_commit_failed', draft);
      const { result } = await draft();
      return { commit: () => result };
    },
  };
}
