import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { quote } from '../quote.ts';

/** Puts a stand-in service manager on the sandbox's PATH. Gives the function that lists what it was asked. */
export function addManager(sandbox) {
  const manager = [process.execPath, join(import.meta.dirname, 'manager.ts'), sandbox.root].map(quote).join(' ');
  const add = (name, body) => writeFileSync(join(sandbox.bin, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  for (const name of ['systemctl', 'launchctl']) add(name, `exec ${manager} ${name} "$@"`);
  add('systemd-run', `${manager} systemd-run "$@"\nwhile [ "$1" != -- ]; do shift; done\nshift\nexec "$@"`);
  sandbox.onDispose(() => execa(join(sandbox.bin, 'systemctl'), ['stop']));
  const calls = join(sandbox.root, 'calls');
  return () => (existsSync(calls) ? readFileSync(calls, 'utf8').trim().split('\n') : []);
}
