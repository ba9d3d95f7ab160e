import { connect } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { parseArgs } from 'node:util';
import { commandError, usageError } from '../errors.ts';
import type { Place } from '../places.ts';

const SIZE = { cols: { type: 'string', default: '120' }, rows: { type: 'string', default: '40' } } as const;

export async function terminalCommand([noun, verb, target, ...flags]: string[], { socket }: Place) {
  if (noun !== 'session' || verb !== 'observe' || !target)
    throw usageError('usage: herdr terminal session observe TARGET [--cols N] [--rows N]');
  const { cols, rows } = parseArgs({ args: flags, options: SIZE }).values;
  const server = connect(`${socket.replace(/\.sock$/, '')}-client.sock`);
  server.write(`${JSON.stringify({ target, width: Number(cols), height: Number(rows) })}\n`);
  await pipeline(server, process.stdout).catch((error) => {
    throw commandError(`herdr: failed to connect to server: ${error.message}`);
  });
}
