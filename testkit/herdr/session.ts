import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sendSignal } from '../../src/hosts/signal.ts';
import { addPi, type PiOptions } from '../pi/add-pi.ts';
import { present } from '../present.ts';
import type { Sandbox } from '../sandbox.ts';
import { until } from '../until.ts';
import { addFake, addFakes, type Fake, type FakeOptions, setStatus } from './fakes.ts';
import type { AgentRecord, HerdrStatus } from './records.ts';
import type { HerdrServer, PaneOrId } from './server.ts';
import { call, open, requestLine } from './socket.ts';

/** A server, with ways to put agents in it. */
export type HerdrSession = HerdrServer & {
  addPi(options: PiOptions): Promise<AgentRecord>;
  addFake(options?: FakeOptions): Promise<Fake>;
  addFakes(total: number, optionsFor?: (index: number) => FakeOptions): Promise<Fake[]>;
  setStatus(pane: PaneOrId, status: HerdrStatus): Promise<void>;
};

// A run that ends without disposing must not leave detached servers behind.
const servers = new Set<ChildProcess>();
process.on('exit', () => {
  for (const server of servers) server.kill();
});

/** Starts a herdr server in the sandbox. */
export async function startHerdr(sandbox: Sandbox, name = 'default'): Promise<HerdrSession> {
  const folder = join(sandbox.home, '.config', 'herdr', ...(name === 'default' ? [] : ['sessions', name]));
  const socket = join(folder, 'herdr.sock');
  const log = join(sandbox.root, `herdr-${name}.log`);
  let server = spawnServer(sandbox, name, log);

  const session: HerdrSession = {
    name,
    sandbox,
    socket,
    directSocket: socket,
    get pid() {
      return present(server.process.pid, 'pid of herdr');
    },
    get exited() {
      return server.exited;
    },

    call: (method, params) => call(session.directSocket, method, params),
    snapshot: async () => (await session.call('session.snapshot')).snapshot,
    pane: async (pane) => (await session.call('pane.get', { pane_id: idOf(pane) })).pane,
    agent: async (pane) => (await session.call('agent.get', { target: idOf(pane) })).agent,

    async addShell({ cwd = sandbox.home, label } = {}) {
      return (await session.call('workspace.create', { cwd, label, focus: false })).root_pane;
    },
    addPi: (options) => addPi(session, options),
    addFake: (options) => addFake(session, options),
    addFakes: (total, optionsFor) => addFakes(session, total, optionsFor),
    setStatus: (pane, status) => setStatus(session, idOf(pane), status),
    untilStatus: (pane, ...statuses) =>
      until(`${idOf(pane)} to be ${statuses.join(' or ')}`, async () =>
        statuses.includes((await session.pane(pane)).agent_status),
      ),
    startAgent: (params) =>
      until(`the shell in ${params.pane_id}`, () =>
        session.call('agent.start', params).catch((error) => {
          if (error.code !== 'agent_pane_busy') throw error;
        }),
      ),

    async run(pane, commandLine) {
      // Text typed before the shell's first prompt is echoed twice.
      await until(`a prompt in ${idOf(pane)}`, async () => (await session.read(pane)).trim());
      await session.call('pane.send_input', { pane_id: idOf(pane), text: commandLine, keys: ['enter'] });
    },
    async read(pane, options = {}) {
      return (await session.call('pane.read', { pane_id: idOf(pane), source: 'detection', ...options })).read.text;
    },
    async crashForeground(pane) {
      const { process_info } = await session.call('pane.process_info', { pane_id: idOf(pane) });
      const wasKilled = sendSignal(-process_info.foreground_process_group_id, 'SIGKILL');
      if (!wasKilled) throw new Error(`Nothing runs in the foreground of ${idOf(pane)}`);
    },
    async subscribe(subscriptions) {
      const { lines, close } = open(session.directSocket, requestLine('events.subscribe', { subscriptions }));
      const { error } = await until('the subscription to start', () => lines.shift());
      if (error) throw Object.assign(new Error(error.message), { code: error.code });
      return { events: lines, close };
    },

    async start() {
      if (servers.has(server.process)) throw new Error(`The session ${name} is already running`);
      session.directSocket = socket;
      server = spawnServer(sandbox, name, log);
      await untilStarted();
    },
    async stop(signal = 'SIGTERM') {
      if (!servers.has(server.process)) return;
      const lastResort = setTimeout(() => server.process.kill('SIGKILL'), 60_000);
      server.process.kill(signal);
      // A test may have frozen the server.
      server.process.kill('SIGCONT');
      await server.exited;
      clearTimeout(lastResort);
    },
  };

  // A pong comes before the saved session is restored; a snapshot does not.
  const untilStarted = () =>
    until(`the session ${name} to start`, () => {
      if (!servers.has(server.process)) throw new Error(`herdr exited at start-up:\n${readFileSync(log, 'utf8')}`);
      return session.snapshot().catch(() => false);
    });

  // An orderly stop takes half a second a pane. A kill closes all their terminals at once.
  sandbox.onDispose(() => session.stop('SIGKILL'));
  await untilStarted();
  return session;
}

const idOf = (pane: PaneOrId) => (typeof pane === 'string' ? pane : pane.pane_id);

function spawnServer(sandbox: Sandbox, name: string, log: string) {
  const output = openSync(log, 'a');
  const child = spawn(sandbox.herdr.path, [`--session=${name}`, 'server'], {
    cwd: sandbox.home,
    env: sandbox.env,
    stdio: ['ignore', output, output],
    detached: true,
  });
  closeSync(output);
  servers.add(child);
  child.on('exit', () => servers.delete(child)).on('error', () => servers.delete(child));
  const exited: HerdrSession['exited'] = new Promise((resolve) => {
    child.once('exit', (code, signal) => resolve({ code, signal }));
  });
  return { process: child, exited };
}
