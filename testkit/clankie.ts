import { spawn } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { Client } from '../src/client/client.ts';
import { readPid } from '../src/control/status.ts';
import { findPlaces } from '../src/core/places.ts';
import { sendSignal } from '../src/hosts/signal.ts';
import { checkPeakMemory, withHeapCap } from './memory.ts';
import { until } from './until.ts';

export const LAUNCHER = join(import.meta.dirname, '../bin/clankie.cjs');

/**
 * The built CLI, at home in a sandbox, and on its PATH. The service takes a free port, and is ended with the sandbox.
 * `settings` are dotted keys.
 */
export function addClankie(sandbox, { env: extra = {}, settings = {}, launcher = LAUNCHER } = {}) {
  const env = withHeapCap({ ...sandbox.env, ...extra });
  const places = findPlaces(env);
  try {
    symlinkSync(launcher, join(sandbox.bin, 'clankie'));
  } catch {
    // A second home in the same sandbox shares the first one's link.
  }

  const clankie = {
    env,
    places,
    client: new Client(places),
    /** Resolves with execa's result whatever the exit code. Until then it is a subprocess. */
    run: (args, options = {}) =>
      execa(process.execPath, [launcher, ...args], {
        cwd: sandbox.home,
        reject: false,
        timeout: 120_000,
        ...(options.input === undefined && { stdin: 'ignore' }),
        ...options,
        env: withHeapCap({ ...env, ...options.env }),
        extendEnv: false,
      }),
    /** The JSON of a command that must succeed. */
    async json(args, options = {}) {
      const { exitCode, stdout, stderr } = await clankie.run([...args, '--json'], options);
      if (exitCode !== 0) throw new Error(`clankie ${args.join(' ')} exited ${exitCode}: ${stdout}${stderr}`);
      return JSON.parse(stdout);
    },
    /** The error of a command that must fail, with its `exit` code. */
    async failure(args, options = {}) {
      const { exitCode, stdout, stderr } = await clankie.run([...args, '--json'], options);
      if (exitCode === 0) throw new Error(`clankie ${args.join(' ')} succeeded: ${stdout}${stderr}`);
      return { ...JSON.parse(stdout).error, exit: exitCode };
    },
    /** A command that keeps running. `output()` is its stdout so far, and `lines()` that as JSON. */
    follow(args, options = {}) {
      const subprocess = clankie.run(args, options);
      let output = '';
      subprocess.stdout.on('data', (chunk) => {
        output += chunk;
      });
      sandbox.onDispose(() => void subprocess.kill('SIGKILL'));
      const lines = () => output.split('\n').slice(0, -1);
      return { subprocess, output: () => output, lines: () => lines().map((line) => JSON.parse(line)) };
    },
    /** Runs `serve` and waits for it, at half the cost of `clankie start`. */
    async start() {
      const isUp = () => clankie.client.call('status', {}).catch(() => false);
      if (readPid(places)) return clankie.json(['start']);
      const server = spawn(process.execPath, [launcher, 'serve'], { env, cwd: '/', detached: true, stdio: 'ignore' });
      server.unref();
      const hasEnded = () => server.exitCode !== null || server.signalCode !== null;
      // If it ends instead, the command finds out why.
      return until('the service to start', () => (hasEnded() ? clankie.json(['start']) : isUp()), { intervalMs: 50 });
    },
    ask: (text, ...flags) => clankie.json(['ask', text, ...flags]),
    fleet: () => clankie.client.call('fleet', {}),
    status: () => clankie.json(['status']),
    events: () => Array.fromAsync(clankie.client.watch('events', { since: 0 })),
    /** kill -9, of the process that holds this home's lock. */
    async kill() {
      const pid = readPid(places);
      if (pid) sendSignal(pid, 'SIGKILL');
      await until('the service to die', () => !pid || readPid(places) !== pid);
    },
    readSettings: () => JSON.parse(readFileSync(places.settings, 'utf8')),
    writeSettings(dotted) {
      const nested = {};
      for (const [key, value] of Object.entries({ 'service.port': 0, ...dotted })) {
        const [section, field] = key.split('.');
        nested[section] = { ...nested[section], [field]: value };
      }
      mkdirSync(dirname(places.settings), { recursive: true });
      writeFileSync(places.settings, `${JSON.stringify(nested, null, 2)}\n`);
    },
  };
  clankie.writeSettings(settings);
  sandbox.onDispose(clankie.kill);
  sandbox.onDispose(() => checkPeakMemory(readPid(places)));
  return clankie;
}

export const modelSettings = (model) => ({
  'captain.model': 'mock/m',
  'captain.baseUrl': model.url,
  'captain.retries': 0,
});
