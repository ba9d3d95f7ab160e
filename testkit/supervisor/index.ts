import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { NODE_FLAGS } from '../fast-node.ts';
import { quote } from '../quote.ts';
import { type Sandbox, writeScript } from '../sandbox.ts';

/** Puts a stand-in service manager on the sandbox's PATH. Gives the function that lists what it was asked. */
export function addManager(sandbox: Sandbox) {
  const manager = [process.execPath, ...NODE_FLAGS, join(import.meta.dirname, 'manager.ts'), sandbox.root]
    .map(quote)
    .join(' ');
  const add = (name: string, body: string) => writeScript(join(sandbox.bin, name), body);
  for (const name of ['systemctl', 'launchctl']) add(name, `exec ${manager} ${name} "$@"`);
  add('systemd-run', `${manager} systemd-run "$@"\nwhile [ "$1" != -- ]; do shift; done\nshift\nexec "$@"`);
  sandbox.onDispose(() => execa(join(sandbox.bin, 'systemctl'), ['stop']));
  const calls = join(sandbox.root, 'calls');
  return () => (existsSync(calls) ? readFileSync(calls, 'utf8').trim().split('\n') : []);
}
