import { parseArgs } from 'node:util';
import { call } from '../../socket.ts';
import { commandError, usageError } from '../errors.ts';

const USAGE = `usage: herdr agent list | prompt TARGET TEXT [--wait] [--until STATUS] [--timeout MS]
  | wait TARGET [--until STATUS] [--timeout MS] | read TARGET [--source SOURCE]`;
const FLAGS = {
  source: { type: 'string', default: 'recent' },
  wait: { type: 'boolean' },
  until: { type: 'string', multiple: true },
  timeout: { type: 'string' },
};

export async function agentCommand([verb, ...args], { socket }) {
  const params = parseParams(verb, args);
  const id = `cli:agent:${verb}`;
  try {
    // herdr's CLI spends a connection on a version check first.
    await call(socket, 'ping');
    const result = await call(socket, `agent.${verb}`, params);
    console.log(verb === 'read' ? result.read.text : JSON.stringify({ id, result }));
  } catch (error) {
    const absent = { code: 'server_not_running', message: `no herdr server is running at ${socket}` };
    throw commandError({ id, error: error.syscall === 'connect' ? absent : error.body });
  }
}

function parseParams(verb, args) {
  if (verb === 'list' && args.length === 0) return {};
  const count = { prompt: 2, wait: 1, read: 1 }[verb];
  if (!(args.length >= count)) throw usageError(USAGE);
  const [target, text] = args;
  try {
    const { wait, until, timeout, source } = parseArgs({ args: args.slice(count), options: FLAGS }).values;
    const waiting = { until, timeout_ms: timeout && Number(timeout) };
    return { target, ...{ prompt: { text, wait: wait && waiting }, wait: waiting, read: { source } }[verb] };
  } catch {
    throw usageError(USAGE);
  }
}
