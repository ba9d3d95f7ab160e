import { open, requestLine } from '../../testkit/herdr/socket.ts';
import { codeOf, onEachHerdr } from './backends.ts';

const STATUS = 'pane.agent_status_changed';

onEachHerdr((test) => {
  test('starts empty and answers a ping', async ({ session, expect }) => {
    expect(await session.call('ping')).toMatchObject({ type: 'pong', version: '0.8.2', protocol: 20 });
    expect(await session.snapshot()).toEqual({
      version: '0.8.2',
      protocol: 20,
      ...{ workspaces: [], tabs: [], panes: [], layouts: [], agents: [] },
    });
  });

  test('answers a request that it cannot parse with an empty id', async ({ session, expect }) => {
    const lines = {
      'bad JSON': '{nope\n',
      'an unknown method': requestLine('nope.x'),
      'a missing parameter': requestLine('pane.get'),
      'no params': '{"id":"a","method":"ping"}\n',
      'a numeric id': '{"id":1,"method":"ping","params":{}}\n',
      'half a surrogate pair': requestLine('agent.prompt', { target: 'x', text: 'a\ud83d' }),
    };
    for (const [what, line] of Object.entries(lines)) {
      const replies = await open(session.socket, line).closed;
      expect(replies, what).toMatchObject([{ id: '', error: { code: 'invalid_request' } }]);
    }
  });

  test('closes with no reply on a blank, undecodable or oversized line', async ({ session, expect }) => {
    for (const line of ['\n', Buffer.from([0xff, 10]), requestLine('ping', { pad: 'x'.repeat(1024 * 1024) })]) {
      expect(await open(session.socket, line).closed).toEqual([]);
    }
  });

  test('serves one request a connection', async ({ session, expect }) => {
    expect(await open(session.socket, requestLine('ping').repeat(2)).closed).toHaveLength(1);
  });

  test('answers a half-closed plain call but not a wait, whose prompt is typed', async ({ session, expect }) => {
    const fake = await session.addFake({ name: 'one' });
    const halfClosed = (...request) => open(session.socket, requestLine(...request), { halfClose: true }).closed;
    expect(await halfClosed('agent.list')).toHaveLength(1);
    expect(await halfClosed('agent.prompt', { target: 'one', text: 'typed', wait: {} })).toEqual([]);
    await expect.poll(fake.submissions).toEqual(['typed']);
  });

  test('replays old events to a new subscription, about closed workspaces too', async ({ session, expect }) => {
    const { workspace_id } = await session.addShell({ label: 'gone' });
    await session.call('workspace.close', { workspace_id });
    const { events } = await session.subscribe([{ type: 'workspace.closed' }, { type: 'workspace.created' }]);
    // Order holds only within an entry, so the close comes first.
    await expect
      .poll(() => events)
      .toMatchObject([
        { event: 'workspace_closed', data: { type: 'workspace_closed', workspace_id } },
        { event: 'workspace_created', data: { workspace: { label: 'gone' } } },
      ]);
  });

  test('does not cascade close events', async ({ session, expect }) => {
    const { workspace_id } = await session.addShell();
    const addTab = async () => (await session.call('tab.create', { workspace_id })).root_pane;
    const [byTab, byExit, byPane, last] = [await addTab(), await addTab(), await addTab(), await addTab()];
    const types = ['tab.closed', 'pane.closed', 'pane.exited'];
    const { events } = await session.subscribe(types.map((type) => ({ type })));
    const idsIn = (type) => events.filter(({ event }) => event === type).map(({ data }) => data.pane_id ?? data.tab_id);

    await session.call('tab.close', { tab_id: byTab.tab_id });
    await session.run(byExit, 'exit');
    await expect.poll(() => idsIn('pane_exited')).toContain(byExit.pane_id);
    await session.call('pane.close', { pane_id: byPane.pane_id });
    await session.call('tab.close', { tab_id: last.tab_id });
    await expect.poll(() => idsIn('tab_closed')).toEqual([byTab.tab_id, last.tab_id]);
    await expect.poll(() => idsIn('pane_closed')).toEqual([byPane.pane_id]);
  });

  test('sends status events with dots, also when done turns idle', async ({ session, expect }) => {
    await session.addShell();
    const { pane_id, workspace_id } = await session.addFake();
    const { events } = await session.subscribe([{ type: STATUS, pane_id }]);
    const statuses = () => events.map(({ data }) => data.agent_status);
    await session.setStatus(pane_id, 'done');
    await expect.poll(statuses).toEqual(['working', 'done']);
    await session.call('pane.focus', { pane_id });
    await expect.poll(statuses).toEqual(['working', 'done', 'idle']);
    expect(events[0]).toEqual({ event: STATUS, data: { agent: 'pi', agent_status: 'working', pane_id, workspace_id } });
  });

  test('sends a filtered status at once if it already matches', async ({ session, expect }) => {
    const { pane_id } = await session.addFake({ status: 'blocked' });
    const { events } = await session.subscribe([{ type: STATUS, pane_id, agent_status: 'blocked' }]);
    await expect.poll(() => events).toMatchObject([{ data: { agent_status: 'blocked' } }]);
  });

  test('fails a whole subscription for one unknown pane, and has none for all panes', async ({ session, expect }) => {
    const subscriptions = [{ type: 'pane.created' }, { type: STATUS, pane_id: 'w9:p1' }];
    const replies = await open(session.socket, requestLine('events.subscribe', { subscriptions })).closed;
    expect(replies).toMatchObject([{ id: 'test:sub:1:probe', error: { code: 'pane_not_found' } }]);
    expect(await codeOf(session.subscribe([{ type: STATUS }]))).toBe('invalid_request');
  });
});
