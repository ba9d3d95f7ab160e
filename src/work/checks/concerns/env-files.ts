import { posix } from 'node:path';
import { parseEnv } from 'node:util';
import { isSecret } from '../../../core/secret-paths.ts';
import { oneLine } from '../../../core/text.ts';
import type { Git } from '../../../git/git.ts';
import type { Host } from '../../../hosts/host.ts';
import { isSecretVariable } from './secrets.ts';

const ENV_FILE = /(^|\/)(\.env([._-][^/]*)?|[^/]+\.env|\.envrc|\.dev\.vars)$/;
const MOST_FILES = 50;
const MOST_BYTES = 100_000;

/** The secret values in a checkout's untracked `.env` files, each with the words for a concern about it. */
export async function readEnvSecrets(git: Git, host: Host): Promise<[string, string][]> {
  // A bare repository has no files.
  const { output } = await git.try(['ls-files', '-z', '--others', '--directory']);
  const files = output.split('\0').filter((path) => ENV_FILE.test(path) && isSecret(`/${path}`));
  const found: [string, string][] = [];
  for (const path of files.slice(0, MOST_FILES)) {
    const file = posix.join(git.folder, path);
    // One that is a pipe, as a password manager makes, has no size and would never end.
    if (!(await host.stat(file))?.size) continue;
    const text = await host.readPart(file, 0, MOST_BYTES).catch(() => '');
    for (const [name, value] of Object.entries(parseEnv(text.toString().replace(/^\uFEFF/, '')))) {
      if (value && isSecretVariable(name, value))
        found.push([value, `It is the value of ${oneLine(name, 60)} in ${oneLine(path, 100)}.`]);
    }
  }
  return found;
}
