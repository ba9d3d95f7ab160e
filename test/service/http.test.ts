import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { limits } from '../../src/core/limits.ts';
import { createLineStream } from '../../src/service/line-stream.ts';
import { createWorld } from '../../testkit/world.ts';

async function setUp() {
  const world = await createWorld();
  const { url } = await world.clankie.status();
  const authorization = `Bearer ${readFileSync(world.clankie.places.token, 'utf8').trim()}`;
  async function post(path, { body = '', headers = { authorization }, method = 'POST' } = {}) {
    const [response] = await once(
      request(`${url}${path}`, { method, headers })
        .on('error', () => {})
        .end(body),
      'response',
    );
    const reply = JSON.parse((await text(response)).split('\n')[0]);
    return { status: response.statusCode, code: reply.error?.code, reply };
  }
  return { ...world, url, authorization, post };
}

test('every route asks for a credential, and checks Host and Origin', async () => {
  const { url, authorization, post } = await setUp();
  const { operations } = (await post('/v1/operations')).reply;
  expect(operations.length).toBeGreaterThan(10);
  for (const path of ['/', '/health', '/mcp', '/bridge', ...operations.map(({ name }) => `/v1/${name}`)]) {
    for (const [headers, status, code] of [
      [{}, 401, 'unauthorized'],
      [{ authorization: `${authorization}x` }, 401, 'unauthorized'],
      [{ authorization, host: 'rebound.example' }, 403, 'wrong_origin'],
      [{ authorization, origin: 'https://elsewhere.example' }, 403, 'wrong_origin'],
    ]) {
      expect({ path, ...(await post(path, { headers })) }).toMatchObject({ path, status, code });
    }
  }
  expect((await post('/v1/status', { headers: { authorization, origin: url } })).reply.running).toBe(true);
});

test('a turn can be had over HTTP, once for each key, and every failure has the one shape', async () => {
  const { model, authorization, post } = await setUp();
  const asking = { body: '{"text":"hi"}', headers: { authorization, 'idempotency-key': '100%' } };
  expect((await post('/v1/ask', asking)).reply).toMatchObject({ reply: 'ok', replayed: false });
  expect((await post('/v1/ask', asking)).reply).toMatchObject({ reply: 'ok', replayed: true });
  expect(model.requests).toHaveLength(1);
  expect((await post('/v1/events', { body: '{"since":0}' })).reply).toMatchObject({
    cursor: 1,
    type: 'service.started',
  });

  for (const [path, options, status, code] of [
    ['/v1/ask', { body: '{' }, 400, 'invalid_input'],
    ['/v1/ask', { body: '{"text":" "}' }, 400, 'invalid_input'],
    ['/v1/ask', { body: '{"text":"x","conversation":"../x"}' }, 400, 'invalid_input'],
    ['/v1/ask', { body: JSON.stringify({ text: 'x'.repeat(limits.messageCharacters + 1) }) }, 413, 'limit_exceeded'],
    ['/v1/ask', { headers: { authorization, 'content-length': limits.requestBytes + 1 } }, 413, 'limit_exceeded'],
    ['/v1/events', { body: '{"since":9999}' }, 410, 'cursor_expired'],
    ['/v1/constructor', {}, 404, 'unknown_operation'],
    ['/v1/%zz', {}, 400, 'invalid_input'],
    ['/v1/status', { method: 'GET' }, 404, 'not_found'],
  ]) {
    const error = { code, message: expect.any(String), hint: expect.any(String) };
    expect({ path, ...(await post(path, options)) }).toMatchObject({ path, status, reply: { error } });
  }
});

test('a watcher that does not read is cut off with an error, at a bounded cost', async () => {
  const lagged = Promise.withResolvers();
  const server = createServer(async (_, response) => {
    let isCut = false;
    const lines = createLineStream(response, () => {
      isCut = true;
    });
    for (let sent = 0; !isCut && sent < 2000; sent++) {
      void lines.emit('x'.repeat(100_000));
      await new Promise(setImmediate);
    }
    lagged.resolve(response.writableLength);
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const [response] = await once(
    request({ host: '127.0.0.1', port: server.address().port, agent: false }).end(),
    'response',
  );
  expect(await lagged.promise).toBeLessThan(limits.watcherBytes + 200_000);
  expect(JSON.parse((await text(response)).trim().split('\n').at(-1)).error.code).toBe('watcher_lagged');
});
