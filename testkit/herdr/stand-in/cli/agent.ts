import { parseArgs } from 'node:util';
import { call } from '../../socket.ts';
import { commandError, usageError } from '../errors.ts';
import type { Place } from '../places.ts';

const USAGE = `usage: herdr agent list | prompt TARGET TEXT [--wait] [--until STATUS] [--timeout MS]
  | wait TARGET [--until STATUS] [--timeout MS] | read TARGET [--source SOURCE]`;
const FLAGS = {
  source: { type: 'string', default: 'recent' },
  wait: { type: 'boolean' },
  until: { type: 'string', multiple: true },
  timeout: { type: 'string' },
} as const;

export async function agentCommand([verb, ...args]: string[], { socket }: Place) {
  const params = parseParams(verb, args);
  const id = `cli:agent:${verb}`;
  try {
    // herdr's CLI spends a connection on a version check first.
    await call(socket, 'ping');
    if (verb === 'read') return console.log((await call(socket, 'agent.read', params)).read.text);
    console.log(JSON.stringify({ id, result: await call(socket, `agent.${verb}`, params) }));
  } catch (error) {
    const { syscall, body } = error as { syscall?: string; body?: object };
    const absent = { code: 'server_not_running', message: `no herdr server is running at ${socket}` };
    throw commandError({ id, error: syscall === 'connect' ? absent : body });
  }
}

function parseParams(verb: string | undefined, args: string[]) {
  if (verb === 'list' && args.length === 0) return {};
  const count = verb === 'prompt' ? 2 : 1;
  if ((verb !== 'prompt' && verb !== 'wait' && verb !== 'read') || args.length < count) throw usageError(USAGE);
  const [target, text] = args;
  try {
    const { wait, until, timeout, source } = parseArgs({ args: args.slice(count), options: FLAGS }).values;
    const waiting = { until, timeout_ms: timeout && Number(timeout) };
    return { target, ...{ prompt: { text, wait: wait && waiting }, wait: waiting, read: { source } }[verb] };
  } catch {
    throw usageError(USAGE);
  }
}
