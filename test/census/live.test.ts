import { expect, test } from 'vitest';
import { interpose } from '../../testkit/herdr/proxy.ts';
import { censusesIn, createWorld } from '../../testkit/world.ts';

async function setUp(prepare = () => {}) {
  const world = await createWorld({ start: false });
  const { herdr, clankie } = world;
  const one = await herdr.addFake({ name: 'one' });
  await herdr.setStatus(one, 'working');
  const proxy = await interpose(herdr);
  prepare(proxy);
  await clankie.start();
  const statuses = async () => (await clankie.fleet()).agents.map(({ name, status }) => `${name} ${status}`);
  const facts = async () =>
    (await clankie.events())
      .filter(({ type }) => type.startsWith('agent.'))
      .map(({ type, status }) => `${type} ${status}`);
  const afterLooks = async (count) => {
    const target = proxy.requestsFor('agent.list').length + count;
    await expect.poll(() => proxy.requestsFor('agent.list').length).toBeGreaterThanOrEqual(target);
  };
  return { ...world, one, proxy, statuses, facts, afterLooks };
}

test('a replayed close does nothing, a dropped event is found anyway, and lost events cause no duplicates', async () => {
  const { herdr, clankie, one, proxy, statuses, facts, afterLooks } = await setUp();
  await expect.poll(proxy.subscriptionCount).toBe(1);
  proxy.inject({ event: 'pane_closed', data: { type: 'pane_closed', pane_id: one.pane_id } });
  await afterLooks(2);
  expect(await statuses()).toEqual(['one working']);

  proxy.suppressEvents();
  await herdr.setStatus(one, 'done');
  await expect.poll(statuses).toEqual(['one done']);

  proxy.inject({ id: 'clankie', error: { code: 'events_lost', message: 'overrun' } });
  await expect.poll(() => proxy.requestsFor('events.subscribe').length).toBe(2);
  await afterLooks(2);
  await clankie.json(['restart']);
  expect(await facts()).toEqual(['agent.appeared working', 'agent.changed done']);
});

test('under a steady stream of events, a new agent, a closed tab and a closed pane are each noticed', async () => {
  const { herdr, sandbox, one, proxy, statuses } = await setUp();
  proxy.suppressEvents();
  const noise = setInterval(() => proxy.inject({ event: 'pane_moved', data: {} }), 10);
  sandbox.onDispose(() => clearInterval(noise));
  const two = await herdr.addFake({ name: 'two' });
  await expect.poll(statuses).toEqual(['one working', 'two idle']);
  await herdr.addShell();
  await herdr.call('tab.close', { tab_id: one.tab_id });
  await expect.poll(statuses).toEqual(['two idle']);
  await herdr.call('pane.close', { pane_id: two.pane_id });
  await expect.poll(statuses).toEqual([]);
  const [{ params }] = proxy.requestsFor('events.subscribe');
  expect(params.subscriptions.filter(({ pane_id }) => pane_id)).toEqual([]);
});

test.each([20, 22, 99])(
  'it works with protocol %i, extra fields and a status that it does not know',
  async (protocol) => {
    const { clankie, model, proxy } = await setUp((proxy) => {
      proxy.rewrite(
        'ping',
        ({ result }) => void Object.assign(result, { protocol, version: `0.${protocol}.0`, extra: [] }),
      );
      proxy.rewrite(
        'agent.list',
        ({ result }) =>
          void Object.assign(result.agents[0], { agent_status: 'dreaming', title: { rich: true }, extra: 1 }),
      );
    });
    expect(await clankie.json(['fleet'])).toMatchObject({
      reachable: true,
      counts: { unknown: 1 },
      agents: [{ name: 'one' }],
    });
    expect((await clankie.json(['peek', 'one'])).text).toContain('─');
    if (protocol !== 99) return;
    await clankie.ask('who?');
    expect(censusesIn(model.requests[0])[0]).toContain('1 agent: 1 unknown.');
    const { checks } = await clankie.json(['doctor']);
    expect(checks.find(({ name }) => name === 'herdr')).toMatchObject({
      level: 'warn',
      message: expect.stringContaining("the session's server is 0.99.0"),
    });
    expect(proxy.requests.filter(({ method }) => method.startsWith('server.'))).toEqual([]);
  },
);

test('a method that herdr has dropped turns off only its own feature', async () => {
  const dropped = ['events.subscribe', 'workspace.list', 'pane.read'];
  const { clankie, herdr, one, proxy, statuses } = await setUp((proxy) =>
    proxy.failAsUnknown(({ method }) => dropped.includes(method)),
  );
  await herdr.setStatus(one, 'blocked');
  await expect.poll(statuses).toEqual(['one blocked']);
  expect((await clankie.failure(['peek', 'one'])).message).toBe('This version of herdr does not support pane.read.');

  proxy.rewrite('agent.list', () => 'not json');
  await expect.poll(clankie.fleet).toMatchObject({ reachable: false, reason: { code: 'herdr_failed' } });
});

test('looking never scrolls or focuses, and a slow read of history holds up nothing else', async () => {
  const { clankie, herdr, one, proxy, statuses, afterLooks } = await setUp();
  await clankie.json(['peek', 'one']);
  await afterLooks(10);
  const intrusive = ({ method, params }) =>
    /focus|scroll/.test(method) || (params.source?.startsWith('recent') && params.format !== 'ansi');
  expect(proxy.requests.filter(intrusive)).toEqual([]);

  proxy.delay(intrusive, 15_000);
  let isRead = false;
  const reading = clankie.json(['peek', 'one', '--lines', '500']).finally(() => {
    isRead = true;
  });
  await expect.poll(() => proxy.requests.filter(intrusive)).toHaveLength(1);
  await herdr.setStatus(one, 'blocked');
  await expect.poll(statuses).toEqual(['one blocked']);
  expect(isRead).toBe(false);
  expect((await reading).text).toContain('─');
});

test("fleet and peek print an agent's words as text, and fleet --watch rides out a restart", async () => {
  const { clankie, herdr, one, proxy } = await setUp((proxy) => {
    proxy.rewrite(
      'agent.list',
      ({ result }) =>
        void Object.assign(result.agents[0], { title: '\x1b]52;c;x\x07hi', foreground_cwd: '/a\x9b2J\nb' }),
    );
    proxy.rewrite('pane.read', ({ result }) => void Object.assign(result.read, { text: 'a\x1b[2Jb\n' }));
  });
  expect((await clankie.run(['fleet'])).stdout.split('\n')).toEqual([
    '1 agent in herdr session "default": 1 working.',
    'STATUS   NAME  KIND  PANE   FOLDER      TITLE',
    `working  one   pi    ${one.pane_id}  /a\\x9b2J b  \\x1b]52;c;x\\x07hi`,
  ]);
  expect((await clankie.run(['fleet', '--json'])).stdout).not.toMatch(/\p{Cc}/u);
  expect((await clankie.run(['peek', 'one'])).stdout).toBe('a\\x1b[2Jb');
  expect((await clankie.failure(['peek', '1'])).code).toBe('target_not_found');
  expect(proxy.requests.filter(({ params }) => params.pane_id === '1')).toEqual([]);

  const watching = clankie.follow(['fleet', '--watch', '--json']);
  await expect.poll(watching.lines).toHaveLength(1);
  await clankie.json(['restart']);
  await herdr.setStatus(one, 'blocked');
  await expect
    .poll(() => watching.lines().at(-1).counts)
    .toEqual({ blocked: 1, done: 0, working: 0, idle: 0, unknown: 0 });
});
