import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { readPid } from '../../src/control/status.ts';
import { FAR, tryLimit } from '../../testkit/limits.ts';
import { until } from '../../testkit/until.ts';
import { saidIn } from '../../testkit/world.ts';
import { createStillWorld, endingOf, have, obeying, startTurn } from './support.ts';

/** A provider whose every word the test writes. */
async function startProvider() {
  const server = createServer((request) => request.resume());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  async function next() {
    const [, response] = await once(server, 'request');
    response.setHeader('content-type', 'text/event-stream');
    const send = (content, finish_reason) =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta: { content }, finish_reason }] })}\n\n`);
    const end = (content) => [send(content, 'stop'), response.end('data: [DONE]\n\n')];
    return { send, end, closed: once(response, 'close') };
  }
  return { url: `http://127.0.0.1:${server.address().port}/v1`, next };
}

tryLimit('providerSeconds', 'silence fails a try, before the reply or in it, and slowness does not', async (limit) => {
  const provider = await startProvider();
  const { clankie, clock } = await createStillWorld({
    settings: { 'captain.baseUrl': provider.url, 'captain.retries': 1 },
  });
  const untilSaid = (partial) =>
    until(`the words ${partial}`, async () => {
      for await (const { progress } of clankie.client.watch('conversation.watch', {}))
        return progress.partial === partial;
    });

  const [slow, slowId] = await Promise.all([provider.next(), startTurn(clankie, 'slow')]);
  for (const partial of ['.', '..', '...']) {
    await clock.skip(limit * 1000 - 1);
    slow.send('.');
    await untilSaid(partial);
  }
  slow.end('done');
  expect(await endingOf(clankie, slowId)).toMatchObject({ reply: '...done' });

  for (const words of ['', 'So far']) {
    let asked = provider.next();
    const id = await startTurn(clankie, 'silent');
    for (const isLast of [false, true]) {
      const silent = await asked;
      if (words) silent.send(words);
      await untilSaid(words);
      await clock.skip(limit * 1000 * FAR);
      await silent.closed;
      if (isLast) break;
      asked = provider.next();
      await clock.untilWaiting(2000);
      await clock.skip(2000);
    }
    expect((await endingOf(clankie, id)).error).toMatchObject({
      code: 'provider_error',
      message: `The model provider failed: it was silent for ${limit} s`,
    });
  }
});

tryLimit('shellSeconds', 'a command is killed, unless it asks for longer, and dies with the service', async (limit) => {
  const { clankie, clock, model, sandbox } = await createStillWorld({ script: obeying() });
  const at = (name) => join(sandbox.home, name);
  async function begin(name, timeout = undefined) {
    const command = `echo begun; (until [ -e ${name}.go ]; do sleep 0.1; done) & echo $! >${name}; wait; echo ended`;
    const id = await startTurn(clankie, JSON.stringify([{ name: 'bash', args: { command, timeout } }]));
    const pid = await until(name, () => existsSync(at(name)) && readFileSync(at(name), 'utf8').trim());
    return {
      release: () => writeFileSync(at(`${name}.go`), ''),
      result: () => endingOf(clankie, id).then(() => model.requests.at(-1).toolResults.at(-1)),
      untilDead: () => until(`${name} to die`, () => !isRunning(pid)),
    };
  }
  for (const [name, seconds, timeout] of [
    ['timely', limit],
    ['patient', limit * FAR, limit * FAR],
  ]) {
    const command = await begin(name, timeout);
    await clock.skip(seconds * 1000 - 1);
    command.release();
    expect(await command.result()).toBe('begun\nended\n');
  }

  const late = await begin('late');
  await clock.skip(limit * 1000 * FAR);
  expect(await late.result()).toBe(`begun\n\n\nCommand timed out after ${limit} seconds`);
  await late.untilDead();

  const orphan = await begin('orphan');
  await clankie.kill();
  await orphan.untilDead();
});

tryLimit(
  'restartWaitSeconds',
  "the captain's restart lets other turns end, and then cuts them short",
  async (limit) => {
    const { clankie, clock, model } = await createStillWorld();
    const gate = Promise.withResolvers();
    const held = { timely: gate.promise, late: new Promise(() => {}) };
    model.script = (request) => held[saidIn(request)] ?? obeying()(request);
    const [timely, late] = [await startTurn(clankie, 'timely', 'timely'), await startTurn(clankie, 'late', 'late')];
    const queued = await startTurn(clankie, 'queued', 'timely');
    await expect.poll(() => model.requests).toHaveLength(2);
    const pid = readPid(clankie.places);
    await have(clankie, ['bash', { command: 'clankie restart captain' }]);

    await clock.untilWaiting(limit * 1000);
    await clock.skip(limit * 1000 - 1);
    gate.resolve('in time');
    expect(await endingOf(clankie, timely)).toMatchObject({ reply: 'in time' });
    expect(await clankie.client.call('turn.show', { id: late })).toMatchObject({ state: 'running' });

    await clock.skip(limit * 1000 * FAR);
    await clock.release();
    await until(
      'a new service',
      async () => ((await clankie.client.call('status', {}).catch(() => {}))?.pid ?? pid) !== pid,
    );
    expect(await endingOf(clankie, late)).toMatchObject({ error: { code: 'turn_cut_short' } });
    expect(await endingOf(clankie, queued)).toMatchObject({ reply: 'ok' });
  },
);

// One that has died stays listed until it is reaped.
const isRunning = (pid) =>
  /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).stdout.trim());
