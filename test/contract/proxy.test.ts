import { existsSync } from 'node:fs';
import { interpose } from '../../testkit/herdr/proxy.ts';
import { call, open, requestLine } from '../../testkit/herdr/socket.ts';
import { codeOf, onEachHerdr } from './backends.ts';

onEachHerdr((test) => {
  test('a proxy sees what goes to the listed socket, and no direct call', async ({ sandbox, session, expect }) => {
    const proxy = await interpose(session);
    await session.call('workspace.list');
    expect((await sandbox.runHerdr(['agent', 'list'])).exitCode).toBe(0);
    expect(proxy.requests.map(({ method }) => method)).toEqual(['ping', 'agent.list']);

    proxy.close();
    expect((await call(session.socket, 'ping')).type).toBe('pong');
    expect(proxy.requests).toHaveLength(2);
  });

  test('a proxy drops, fails, rewrites and delays', async ({ session, expect }) => {
    const proxy = await interpose(session);
    const create = () => codeOf(call(session.socket, 'workspace.create'));
    const workspaces = async () => (await session.snapshot()).workspaces;

    proxy.dropRequest('workspace.create', { times: 1 });
    expect(await create()).toBe('no_reply');
    const restore = proxy.failAsUnknown('workspace.create');
    expect(await create()).toBe('invalid_request');
    restore();
    expect(await workspaces()).toHaveLength(0);

    proxy.dropReply('workspace.create', { times: 1 });
    expect(await create()).toBe('no_reply');
    expect(await workspaces()).toHaveLength(1);

    const gate = Promise.withResolvers();
    proxy.delay('workspace.create', gate.promise);
    const held = create();
    await expect.poll(workspaces).toHaveLength(2);
    expect(proxy.connections.at(-1).lines).toEqual([]);
    gate.resolve();
    expect(await held).toBe('ok');

    proxy.rewrite('ping', (reply) => ({ ...reply, result: { ...reply.result, version: '0.9.5' } }));
    expect((await call(session.socket, 'ping')).version).toBe('0.9.5');
  });

  test('a proxy hides and injects events, and cuts a subscription', async ({ session, expect }) => {
    const proxy = await interpose(session);
    proxy.suppressEvents(({ data }) => data.workspace.label === 'hidden');
    const subscriptions = [{ type: 'workspace.created' }];
    const { lines, closed } = open(session.socket, requestLine('events.subscribe', { subscriptions }));
    for (const label of ['hidden', 'shown']) await session.addShell({ label });
    await expect.poll(() => lines.slice(1)).toMatchObject([{ data: { workspace: { label: 'shown' } } }]);

    expect(proxy.inject({ error: { code: 'events_lost' } })).toBe(1);
    await expect.poll(() => lines.at(-1)).toEqual({ error: { code: 'events_lost' } });
    proxy.cutSubscriptions();
    expect(await closed).toHaveLength(3);
  });

  test('a proxy goes with its server, which can start again', async ({ sandbox, session, expect }) => {
    await interpose(session);
    expect((await sandbox.runHerdr(['session', 'stop', 'default', '--json'])).exitCode).toBe(0);
    await session.exited;
    expect(existsSync(session.socket)).toBe(false);

    await session.start();
    await interpose(session);
    await sandbox.dispose();
    expect(() => process.kill(session.pid, 0)).toThrow('ESRCH');
  });
});
