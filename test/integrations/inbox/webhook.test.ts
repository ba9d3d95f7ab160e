import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { verifyWebhook } from '../../../src/integrations/inbox/linear.ts';
import { createWorld } from '../../../testkit/world.ts';
import { deliver, issueEvent, SECRET, sign } from './support.ts';

test('the route is off until it is set up, takes only what Linear has just signed, and keeps that once', async () => {
  const { clankie, model } = await createWorld({ herdr: false, settings: { 'inbox.batchSeconds': 1 } });
  const event = issueEvent('Crash \x1b[2J on π', 'Steps\r\nto see it');
  expect(await deliver(clankie, event)).toMatchObject({ status: 404, error: { message: 'The inbox is off.' } });
  expect((await clankie.failure(['inbox', 'setup'], { input: '' })).code).toBe('invalid_input');
  await clankie.json(['inbox', 'setup'], { input: `${SECRET}\n` });

  for (const [status, body, signature] of [
    [401, event, ''],
    [401, event, 'é'.repeat(64)],
    [401, event, sign(JSON.stringify(event))],
    [401, event, sign(JSON.stringify(event, null, 1), 'another secret')],
    [401, { ...event, webhookTimestamp: Date.now() - 3_600_000 }],
    [401, { ...event, webhookTimestamp: Date.now() + 3_600_000 }],
    [400, { ...event, webhookTimestamp: undefined }],
    [400, 'not JSON'],
    [400, ''],
  ]) {
    expect(await deliver(clankie, body, signature)).toMatchObject({ status, error: { hint: expect.any(String) } });
  }
  const refusals = () => readFileSync(clankie.places.log, 'utf8').match(/Signature does not match|s from now/g);
  await expect.poll(refusals).toEqual(['Signature does not match', 's from now']);
  const again = () => deliver(clankie, { ...event, webhookTimestamp: Date.now() });
  const { id, ...first } = await again();
  expect(first).toEqual({ status: 200, repeat: false });
  await clankie.kill();
  await clankie.start();
  expect(await again()).toEqual({ status: 200, id, repeat: true });
  const data = { body: 'Me too', title: 7, issue: { identifier: 'ENG-12', title: 'Crash' } };
  await deliver(clankie, issueEvent('', '', { type: 'Comment', data, actor: null, url: 'javascript:alert(1)' }));

  expect(await clankie.client.call('inbox.list', {})).toMatchObject({
    configured: true,
    unread: 2,
    items: [
      { type: 'Comment', title: 'ENG-12 Crash', body: 'Me too', url: null, actor: null },
      { id, title: 'ENG-12 Crash \\x1b[2J on π', body: 'Steps\nto see it', url: event.url, actor: 'A reporter' },
    ],
  });
  expect((await clankie.run(['inbox'])).stdout).toContain(`${id}  unread  Issue create`);
  expect((await clankie.run(['inbox', '--offset', '9'])).stdout).toBe('There are no more. 2 unread.');
  expect((await clankie.run(['inbox', 'show', id])).stdout).toContain('Steps\nto see it');
  await expect(clankie.client.call('inbox.acknowledge', { ids: [id, 'in_none'] })).rejects.toThrow('no item in_none');
  expect(await clankie.json(['inbox', 'ack', '--all'])).toEqual({ acknowledged: [expect.any(String), id], unread: 0 });
  expect((await clankie.client.call('inbox.list', { all: true })).items).toHaveLength(2);

  const events = (await clankie.events()).filter(({ type }) => type.startsWith('inbox.'));
  expect(events.map(({ type }) => type)).toEqual(['inbox.received', 'inbox.received', 'inbox.acknowledged']);
  expect(JSON.stringify(events)).not.toContain('Crash');
  expect(model.requests).toEqual([]);
});

test('an update says what changed, and an event is named after what it is about', () => {
  const read = (more) => {
    const body = Buffer.from(JSON.stringify(issueEvent('', '', more)));
    const item = verifyWebhook({ body, headers: { 'linear-signature': sign(body) } }, SECRET, Date.now());
    return [item.title, item.body];
  };
  const project = { name: 'Launch' };
  const data = { identifier: 'ENG-1', title: 'Crash', description: 'Steps', state: { name: 'Done' }, project };
  const updatedFrom = { updatedAt: '', sortOrder: 1, stateId: 'a', assigneeId: null, labelIds: [] };
  expect([
    read({ action: 'update', data, updatedFrom }),
    read({ type: 'ProjectUpdate', data: { body: 'On track', project } }),
    read({ type: 'Document', data: { title: 'Plan', content: 'Words', project } }),
  ]).toEqual([
    ['ENG-1 Crash', 'Changed: state (now Done), assignee, labels.\n\nSteps'],
    ['Launch', 'On track'],
    ['Plan', 'Words'],
  ]);
});
