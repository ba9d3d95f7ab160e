import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { subscribe } from '../../src/herdr/socket.ts';
import { scratchFolder } from '../../testkit/scratch.ts';

test('a caller that has already left opens no subscription, which nothing would close', async () => {
  const path = join(scratchFolder(), 'herdr.sock');
  const server = createServer((socket) => socket.resume().end('{"event":"pane.closed"}\n')).listen(path);
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const read = (signal) => Array.fromAsync(subscribe(path, 'events.subscribe', {}, signal));
  expect(await read(AbortSignal.abort())).toEqual([]);
  expect(await read(new AbortController().signal)).toEqual([{ event: 'pane.closed' }]);
});
