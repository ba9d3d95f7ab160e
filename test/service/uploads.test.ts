import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { limits } from '../../src/core/limits.ts';
import { Uploads } from '../../src/core/uploads.ts';
import { sleep } from '../../src/core/waiting.ts';
import { connectTo, startEdge } from '../../testkit/edge.ts';
import { FAR, times, tryLimit } from '../../testkit/limits.ts';
import { createWorld } from '../../testkit/world.ts';

const BYTES = limits.requestBytes - 100_000;
const BODY = Buffer.from(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' }).padEnd(BYTES));

/** Sends all of a body but its last byte. `finish` sends that, and gives the status. */
async function stall(url, token) {
  const headers = {
    authorization: `Bearer ${token}`,
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
    'content-length': BYTES,
  };
  const upload = request(url, { method: 'POST', headers, agent: false }).on('error', () => {});
  onTestFinished(() => void upload.destroy());
  await new Promise((resolve) => upload.write(BODY.subarray(0, -1), resolve));
  return {
    async finish() {
      const [response] = await once(upload.end(BODY.subarray(-1)), 'response');
      return response.resume().statusCode;
    },
  };
}

/** `served` is the status of a body that was read whole. */
async function tryUploads(limit, url, token, served) {
  const stalled = [];
  while (stalled.length < limit / limits.requestBytes + 2) stalled.push(await stall(url, token));
  expect(await (await stall(url, token)).finish()).toBe(served);
  const statuses = await Promise.all(stalled.map(({ finish }) => finish()));
  expect(new Set(statuses)).toEqual(new Set([429, served]));
}

tryLimit('uploadBytes', 'stalled uploads make room for another, at the service and at the Edge', async (limit) => {
  const { clankie, sandbox } = await createWorld();
  const { url } = await clankie.client.call('status', {});
  const token = readFileSync(clankie.places.token, 'utf8').trim();
  const edge = await startEdge(sandbox);
  const { saved } = await connectTo(edge);
  await Promise.all([
    tryUploads(limit, `${url}/v1/status`, token, 400).then(() => tryUploads(limit, `${url}/mcp`, token, 200)),
    tryUploads(limit, `${edge.url}/mcp`, saved.tokens.access_token, 200),
  ]);
});

test('far above the limit, uploads that do not stall are all read, a few at a time, and small ones do not wait', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const uploads = new Uploads();
  const room = limits.uploadBytes / limits.requestBytes;
  const reading = { now: 0, most: 0 };
  async function* send(byte) {
    yield Buffer.alloc(20_000, byte);
    reading.most = Math.max(reading.most, ++reading.now);
    // In all it takes longer than a stall may.
    for (let part = 0; part < 3; part++) yield await sleep(1000).then(() => Buffer.alloc(20_000, byte));
    reading.now--;
  }
  const all = Promise.all(times(room * FAR, (at) => uploads.read(send(at), limits.requestBytes)));
  await vi.advanceTimersByTimeAsync(100);
  expect(String(Buffer.from(await uploads.read([Buffer.from('sm'), Buffer.from('all')], limits.requestBytes)))).toBe(
    'small',
  );
  await vi.advanceTimersByTimeAsync(60_000);
  expect((await all).every((body, at) => Buffer.alloc(80_000, at).equals(body))).toBe(true);
  expect(reading.most).toBe(room);
});
