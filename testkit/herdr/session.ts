import { spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sendSignal } from '../../src/hosts/signal.ts';
import { addPi } from '../pi/add-pi.ts';
import { until } from '../until.ts';
import { addFake, addFakes, setStatus } from './fakes.ts';
import { call, open, requestLine } from './socket.ts';

// A run that ends without disposing must not leave detached servers behind.
const servers = new Set();
process.on('exit', () => {
  for (const server of servers) server.kill();
});

/** Starts a herdr server in the sandbox. Wherever a method takes a pane, a pane id will do too. */
export async function startHerdr(sandbox, name = 'default') {
  const folder = join(sandbox.home, '.config', 'herdr', ...(name === 'default' ? [] : ['sessions', name]));
  const socket = join(folder, 'herdr.sock');
  let server = null;

  const session = {
    name,
    sandbox,
    socket,
    /** Where the server really listens. It differs from `socket` while a proxy is in the way. */
    directSocket: socket,
    pid: undefined,
    /** Resolves with `{ code, signal }` when the current server exits. */
    exited: undefined,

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
    /** `agent.start`, repeated while the pane's shell is still reading its profile. */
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
    /** Resolves with `{ events, close }` once the subscription has started. */
    async subscribe(subscriptions) {
      const { lines, close } = open(session.directSocket, requestLine('events.subscribe', { subscriptions }));
      await until('the subscription to start', () => lines.length > 0);
      const { error } = lines.shift();
      if (error) throw Object.assign(new Error(error.message), { code: error.code });
      return { events: lines, close };
    },

    async start() {
      if (servers.has(server)) throw new Error(`The session ${name} is already running`);
      session.directSocket = socket;
      const log = join(sandbox.root, `herdr-${name}.log`);
      server = spawnServer(sandbox, name, log);
      session.pid = server.pid;
      session.exited = new Promise((resolve) => server.once('exit', (code, signal) => resolve({ code, signal })));
      // A pong comes before the saved session is restored; a snapshot does not.
      await until(`the session ${name} to start`, () => {
        if (!servers.has(server)) throw new Error(`herdr exited at start-up:\n${readFileSync(log, 'utf8')}`);
        return session.snapshot().catch(() => false);
      });
    },
    /** Ends the server and waits for it. `stop('SIGKILL')` is a crash. */
    async stop(signal = 'SIGTERM') {
      if (!servers.has(server)) return;
      const lastResort = setTimeout(() => server.kill('SIGKILL'), 60_000);
      server.kill(signal);
      // A test may have frozen it.
      server.kill('SIGCONT');
      await session.exited;
      clearTimeout(lastResort);
    },
  };

  // A polite stop takes half a second a pane. Losing their terminals hangs the panes up all at once.
  sandbox.onDispose(() => session.stop('SIGKILL'));
  await session.start();
  return session;
}

const idOf = (pane) => (typeof pane === 'string' ? pane : pane.pane_id);

function spawnServer(sandbox, name, log) {
  const output = openSync(log, 'a');
  const server = spawn(sandbox.herdr.path, [`--session=${name}`, 'server'], {
    cwd: sandbox.home,
    env: sandbox.env,
    stdio: ['ignore', output, output],
    detached: true,
  });
  closeSync(output);
  servers.add(server);
  return server.on('exit', () => servers.delete(server)).on('error', () => servers.delete(server));
}
