// Plays `systemctl --user`, `launchctl` and `systemd-run` for one unit: as far as starting what the unit file says,
// starting it again when it fails, and stopping it. It checks Clankie's side, and not the real managers.

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'plist';
import { sendSignal } from '../../src/hosts/signal.ts';
import { present } from '../present.ts';
import { until } from '../until.ts';

type Unit = { command: string[]; env: Record<string, string>; restartsOnFailure: boolean };
type LaunchdUnit = {
  ProgramArguments: string[];
  EnvironmentVariables: Record<string, string>;
  KeepAlive: { SuccessfulExit?: boolean };
};

const [folder, program, ...args] = process.argv.slice(2) as [string, string, ...string[]];
const [calls, loop, enabled] = [join(folder, 'calls'), join(folder, 'loop.pid'), join(folder, 'enabled')];
const words = args.filter((word) => word !== '--user');
const wordAt = (index: number) => present(words[index], `argument ${index + 1}`);

if (program === 'loop') await keepAlive(wordAt(0));
else {
  appendFileSync(calls, `${[program, ...args].join(' ')}\n`);
  const actions: Record<string, () => unknown> = {
    'systemctl enable': () => writeFileSync(enabled, wordAt(1)),
    'systemctl start': () => start(readFileSync(enabled, 'utf8')),
    'systemctl stop': stop,
    'launchctl bootstrap': () => start(wordAt(2)),
    'launchctl bootout': stop,
    'launchctl print': () => process.exit(wordAt(1).split('/').length === 2 || existsSync(loop) ? 0 : 113),
  };
  await actions[`${program} ${words[0]}`]?.();
}

function start(unit: string) {
  if (existsSync(loop)) return;
  const child = spawn(process.execPath, [import.meta.filename, folder, 'loop', unit], {
    detached: true,
    stdio: 'ignore',
  });
  writeFileSync(loop, String(child.pid));
  child.unref();
}

async function stop() {
  if (!existsSync(loop)) return;
  sendSignal(Number(readFileSync(loop, 'utf8')), 'SIGTERM');
  await until('the unit to stop', () => !existsSync(loop));
}

async function keepAlive(unit: string) {
  const { command, env, restartsOnFailure } = readUnit(readFileSync(unit, 'utf8'));
  let child: ChildProcess | undefined;
  let isStopping = false;
  process.on('SIGTERM', () => {
    isStopping = true;
    child?.kill();
  });
  while (!isStopping) {
    child = spawn(present(command[0], 'command'), command.slice(1), { env, cwd: '/', stdio: 'ignore' });
    const [code] = await once(child, 'exit');
    appendFileSync(calls, `exit ${code}\n`);
    if (code === 0 || !restartsOnFailure) break;
    await sleep(500);
  }
  rmSync(loop);
}

function readUnit(text: string): Unit {
  if (text.startsWith('<?xml')) {
    const { ProgramArguments, EnvironmentVariables, KeepAlive } = parse(text) as LaunchdUnit;
    return {
      command: ProgramArguments,
      env: EnvironmentVariables,
      restartsOnFailure: KeepAlive.SuccessfulExit === false,
    };
  }
  const values = (key: string): string[] =>
    [...text.matchAll(new RegExp(`^${key}=(.*)$`, 'gm'))].flatMap(([, line]) =>
      JSON.parse(`[${line?.replaceAll('" "', '","')}]`),
    );
  const env = Object.fromEntries(values('Environment').map((pair) => pair.split(/=(.*)/, 2)));
  return { command: values('ExecStart'), env, restartsOnFailure: /^Restart=on-failure$/m.test(text) };
}
