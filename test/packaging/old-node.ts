import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { isNewEnough } from '../../bin/node.cjs';
import { isExecutable } from '../../src/hosts/programs.ts';
import { quote } from '../../testkit/quote.ts';

const PRETENDED = '20.19.0';

const nodesIn = (folders) =>
  folders
    .map((folder) => join(folder, 'node'))
    .filter(isExecutable)
    .map((node) => JSON.parse(execFileSync(node, ['-p', 'JSON.stringify([process.execPath, process.versions.node])'])))
    .map(([path, version]) => ({ path, version }));

const real = nodesIn(['/usr/bin', ...process.env.PATH.split(delimiter)]).find(({ version }) => !isNewEnough(version));

export const oldNode = { version: real?.version ?? PRETENDED, kind: real ? 'a real' : 'a pretended' };

/** Clankie looks in these folders whatever PATH says, so a test cannot hide a Node that is there. */
export const unhideableNode = nodesIn(['/opt/homebrew/bin', '/usr/local/bin']).find(({ version }) =>
  isNewEnough(version),
);

/** Returns a folder for PATH that holds an old `node` and herdr, and nothing else. */
export function installOldNode(sandbox) {
  const folder = join(sandbox.root, 'old');
  mkdirSync(folder);
  symlinkSync(sandbox.herdr.path, join(folder, 'herdr'));
  if (real) {
    symlinkSync(real.path, join(folder, 'node'));
    return folder;
  }
  const pretence = join(sandbox.root, 'pretence.cjs');
  writeFileSync(pretence, `Object.defineProperty(process.versions, 'node', { value: '${PRETENDED}' });\n`);
  const script = `#!/bin/sh
[ "$1" != --version ] || { echo v${PRETENDED}; exit; }
exec ${quote(process.execPath)} --require ${quote(pretence)} "$@"
`;
  writeFileSync(join(folder, 'node'), script, { mode: 0o755 });
  return folder;
}
