import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../../until.ts';
import { open, requestLine } from '../../socket.ts';
import { commandError, usageError } from '../errors.ts';
import { configFolder, isListening, isSessionName, type Place, placeOf } from '../places.ts';

export async function sessionCommand(args: string[]) {
  const [verb, name] = args.filter((arg) => arg !== '--json');
  const print = (json: object, text: string) => console.log(args.includes('--json') ? JSON.stringify(json) : text);

  if (verb === 'list') {
    const sessions = await Promise.all(sessionNames().map(describe));
    const rows = sessions.map((row) => `${row.name} ${row.running ? 'running' : 'stopped'} ${row.socket_path}`);
    return print({ sessions }, rows.join('\n'));
  }
  if (verb === 'stop' && name) {
    await stop(placeOf(name));
    return print({ session: await describe(name), stopped: true }, `stopped session ${name}`);
  }
  if (verb === 'delete' && name) {
    await remove(placeOf(name));
    return print({ deleted: true, session: await describe(name) }, `deleted session ${name}`);
  }
  throw usageError('usage: herdr session list|stop NAME|delete NAME [--json]');
}

function sessionNames() {
  const folder = join(configFolder(), 'sessions');
  const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  const names = entries.filter((entry) => entry.isDirectory()).map((entry) => entry.name);
  return ['default', ...names.filter((name) => name !== 'default' && isSessionName(name)).sort()];
}

async function describe(name: string) {
  const { folder, socket } = placeOf(name);
  const running = await isListening(socket);
  return { default: name === 'default', name, running, session_dir: folder, socket_path: socket };
}

async function stop({ name, socket }: Place) {
  const failure = (reason: string) =>
    commandError({ error: { code: 'session_stop_failed', message: `${name} ${reason}` } });
  if (!(await isListening(socket))) throw failure('is not running');
  const request = open(socket, requestLine('server.stop'));
  request.closed.catch(() => {});
  try {
    await until('the server to stop', async () => !(await isListening(socket)), { timeoutMs: 15_000 });
  } catch {
    throw failure('did not stop');
  } finally {
    request.close();
  }
}

async function remove({ name, folder, socket }: Place) {
  const failure = (reason: string) =>
    commandError({ error: { code: 'session_delete_failed', message: `${name} ${reason}` } });
  if (name === 'default') throw failure('cannot be deleted');
  if (await isListening(socket)) throw failure('is still running');
  rmSync(folder, { recursive: true, force: true });
}
