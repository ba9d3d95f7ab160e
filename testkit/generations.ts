import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import manifest from '../package.json' with { type: 'json' };
import { runtimeFiles } from '../src/core/generation.ts';
import type { Clankie } from './clankie.ts';
import { quote } from './quote.ts';
import type { Sandbox } from './sandbox.ts';
import { until } from './until.ts';

/** Maps a file of the package to a change of its text. */
type Edits = Record<string, (text: string) => string>;

const ROOT = join(import.meta.dirname, '..');

// Plays `npm install --prefix PREFIX … FOLDER`, and lends the checkout's dependencies. A real install takes minutes.
const NPM = `#!/bin/sh
for folder; do :; done
[ -f "$folder/package.json" ] || { echo "npm error enoent Could not read package.json" >&2; exit 254; }
mkdir "$3/node_modules" && cp -R "$folder" "$3/node_modules/clankie" &&
  ln -s ${quote(join(ROOT, 'node_modules'))} "$3/node_modules/clankie/node_modules" &&
  echo '{"dependencies":{"clankie":"*"}}' > "$3/package.json"
`;

/** Lets a sandbox stage packages. Gives the function that makes one. */
export function addPackages(sandbox: Sandbox, clankie: Pick<Clankie, 'places'>) {
  writeFileSync(join(sandbox.bin, 'npm'), NPM, { mode: 0o755 });
  // Otherwise the watcher would take the end of the test for a crash.
  sandbox.onDispose(() => rmSync(runtimeFiles(clankie.places).pointer, { force: true }));
  return (version: string, edits: Edits = {}) => {
    const folder = join(sandbox.root, `clankie ${version}`);
    for (const name of manifest.files) cpSync(join(ROOT, name), join(folder, name), { recursive: true });
    writeFileSync(join(folder, 'package.json'), JSON.stringify({ ...manifest, version }));
    for (const [name, edit] of Object.entries(edits)) {
      const text = readFileSync(join(folder, name), 'utf8');
      if (edit(text) === text) throw new Error(`The edit of ${name} changes nothing.`);
      writeFileSync(join(folder, name), edit(text));
    }
    return folder;
  };
}

/** Edits that put code in front of a package's launcher. */
export const beginningWith = (...pieces: string[]): Edits => ({
  'bin/clankie.cjs': (text) => text.replace('\n', () => `\n${pieces.join('\n')}\n`),
});

/** Launcher code that passes the trial start, and crashes at a real start while the file `mark` exists. */
export const crashWhile = (mark: string) => `
  if (process.argv.at(-1) === 'serve' && require('node:fs').existsSync(${JSON.stringify(mark)})) {
    console.error('A fault that only shows for real.');
    process.exit(3);
  }`;

/** Launcher code that notes in `file` each start of the service, and each program and connection that it then starts. */
export const spyInto = (file: string) => `
  if (process.argv.includes('serve')) {
    const note = (what) => require('node:fs').appendFileSync(${JSON.stringify(file)}, what + '\\n');
    note(process.argv.slice(2).join(' '));
    for (const name of ['child_process', 'net.client.socket', 'undici:request:create'])
      require('node:diagnostics_channel').subscribe(name, () => note(name));
  }`;

/** Repeats `call` until `stop`, which gives every reply and every error. */
export function callSteadily<Reply>(call: (count: number) => Promise<Reply>, { callers = 2, pauseMs = 100 } = {}) {
  const replies: Reply[] = [];
  const errors: Error[] = [];
  let isOver = false;
  let count = 0;
  const done = Array.from({ length: callers }, async () => {
    while (!isOver) {
      await call(count++).then(
        (reply) => replies.push(reply),
        (error) => errors.push(error),
      );
      await new Promise((resolve) => setTimeout(resolve, pauseMs));
    }
  });
  async function stop() {
    isOver = true;
    await Promise.all(done);
    return { replies, errors };
  }
  /** Waits for calls that began after now. */
  function untilMore() {
    const seen = replies.length + errors.length + callers;
    return until('more calls', () => replies.length + errors.length > seen);
  }
  return { untilMore, stop };
}
