import { rmSync, truncateSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { limits } from '../../src/core/limits.ts';
import { codeOf, FAR, times, tryLimit } from '../../testkit/limits.ts';
import { fillStore } from '../captain/support.ts';
import { envelope } from '../integrations/workstation/support.ts';
import { sharePausedWorld } from './support.ts';

const { call, project, model, clankie, isSameService } = await sharePausedWorld();
const { root } = project;
const x = (count) => 'x'.repeat(count);
const task = (more) => call('task.add', { brief: 'Work', repo: root, ...more });
const patch = (...lines) =>
  call('fs.patch', { root, patch: envelope(lines.join('\n')), dry_run: true, confirm_dirty: true });

function fileOf(content, size) {
  project.write({ 'ignored/file': content });
  if (size) truncateSync(project.at('ignored/file'), size);
  onTestFinished(() => rmSync(project.at('ignored/file'), { force: true }));
  return project.at('ignored/file');
}

const first = (await task()).id;
const PNG = Buffer.from('89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489', 'hex');

/** `send(n)` makes a call whose input is `n` of what the limit counts. */
function trySize(name, send) {
  tryLimit(name, 'it is taken in full, and refused far above', async (limit) => {
    await send(limit);
    expect(await codeOf(send(limit * FAR))).toBe('limit_exceeded');
  });
}

trySize('requestBytes', (n) => call('fs.write', { path: project.at(`ignored/${n}`), content: x(n - 1000) }));
trySize('messageCharacters', (n) => call('ask', { text: x(n), conversation: 'long' }));
trySize('peekLines', (n) => call('peek', { target: 'busy', lines: n }));
trySize('promptBytes', (n) =>
  call('tell', { target: 'busy', text: x(n), wait: true, timeout: 0.001 }).then(({ id }) =>
    call('prompt.cancel', { id }),
  ),
);
trySize('waitSeconds', async (n) =>
  call('task.wait', { id: (await call('task.cancel', { id: (await task()).id })).id, timeout: n }),
);
trySize('briefBytes', (n) => task({ brief: x(n) }));
trySize('taskDependencies', (n) => task({ after: times(n, () => first) }));
trySize('taskRetries', (n) => task({ retries: n }));
trySize('deadlineHours', (n) => task({ deadline: `${n}h` }));
trySize('retentionDays', (n) => call('usage', { days: n }));
trySize('pageBytes', (n) => call('fs.read', { path: fileOf('line\n'.repeat(100_000)), max_bytes: n }));
trySize('listEntries', (n) => call('fs.list', { path: root, max_entries: n }));
trySize('grepMatches', (n) => call('fs.grep', { root, pattern: 'a', max_matches: n }));
trySize('grepFileBytes', (n) => call('fs.grep', { root, pattern: 'a', max_bytes: n }));
trySize('patternCharacters', (n) => call('fs.grep', { root, pattern: x(n) }));
trySize('imageBytes', (n) => call('fs.image', { path: fileOf(PNG, n), max_bytes: limits.imageBytes }));
trySize('readFileBytes', (n) => call('fs.read', { path: fileOf('line\n'.repeat(100_000), n) }));
trySize('gitCommits', (n) => call('git', { root, action: 'log', max_count: n }));
trySize('gitPageBytes', (n) => call('git', { root, action: 'diff', max_bytes: n }));
trySize('execSeconds', (n) => call('exec', { project_root: root, command: 'true', timeout_ms: n * 1000 }));
trySize('commandBytes', (n) => call('job.start', { root, command: `: ${x(n - 2)}` }));
trySize('editBytes', (n) => {
  const path = fileOf(`old\n${`${x(99)}\n`.repeat(limits.editBytes / 100 - 1)}`, n);
  return call('fs.edit', { path, old_string: 'old', new_string: 'new', confirm_dirty: true });
});
trySize('patchFiles', (n) => patch(...times(n, (at) => `*** Add File: new/${at}\n+x`)));
trySize('patchLines', (n) => fileOf(`${'a\n'.repeat(n - 1)}b\n`) && patch('*** Update File: ignored/file', '-b', '+c'));

tryLimit('keyCharacters', 'a key is taken in full, and refused far above', async (limit) => {
  await call('pause', {}, x(limit));
  expect(await codeOf(call('pause', {}, x(limit * FAR)))).toBe('invalid_input');
});

tryLimit('herdrRequestBytes', "herdr's parameters are taken just below it, and refused above", async (limit) => {
  const read = (n) => codeOf(call('herdr.read', { method: 'pane.get', params: { pane_id: x(n) } }));
  expect(await read(limit - 100)).not.toBe('invalid_params');
  expect(await read(limit * 3)).toBe('invalid_params');
});

tryLimit('errorCharacters', 'a message is whole up to it, and then loses its middle', async (limit) => {
  const quoting = (n) => call('pause', { [`<${x(n)}>`]: 1 }).catch(({ message }) => message);
  const room = limit - (await quoting(0)).length;
  expect(await quoting(room)).toContain(`<${x(room)}>`);
  const cut = await quoting(limit * FAR);
  expect([cut.length, cut]).toEqual([limit, expect.stringMatching(/<x+…+x+>/)]);
});

const MORE = 3;

/** Adds as many as there is `room` for, and a few more. */
async function expectRoomFor(room, add) {
  const codes = [];
  for (let at = 0; at < room + MORE; at++) codes.push(await codeOf(add(at)));
  expect(codes).toEqual(codes.map((_, at) => (at < room ? 'accepted' : 'limit_exceeded')));
}

const FILLS = 'it can be filled, and no more is taken';

function tryCount(name, add) {
  tryLimit(name, FILLS, (limit) => {
    model.script = (request) => ({ text: 'ok', holdUntil: /hold \d/.test(request.text) && new Promise(() => {}) });
    return expectRoomFor(limit, add);
  });
}

tryCount('clients', (at) => call('client.add', { name: `client-${at}`, grants: ['read'] }));
tryCount('queuedTurns', (at) => call('turn.start', { text: `hold ${at}` }));
tryCount('queuedPrompts', (at) => call('tell', { target: 'busy', text: `wait ${at}`, wait: true, timeout: 0.001 }));
tryCount('runningJobs', () =>
  call('job.start', { root, command: `while [ -d ${root} ]; do sleep 2; done`, confirm_busy: true }),
);

tryLimit('conversations', FILLS, async (limit) => {
  const { conversations } = await call('conversation.list');
  const now = new Date().toISOString();
  const rows = times(limit - conversations.length - 1, (at) => [`old${at}`, `old${at}.jsonl`, now, now]);
  fillStore(clankie, 'INSERT INTO conversations VALUES (?, ?, NULL, ?, ?)', rows);
  await expectRoomFor(1, (at) => call('turn.start', { text: 'hello', conversation: `c${at}` }));
});

test('the service came through all that', async () => {
  expect(await isSameService()).toBe(true);
  expect((await clankie.events()).filter(({ type }) => type === 'service.started')).toHaveLength(1);
});

tryLimit('openTasks', FILLS, async (limit) => {
  const open = (await call('task.list', { state: 'queued' })).tasks.length;
  // The service reads its open tasks once, as it starts.
  await clankie.kill();
  const copies = times(limit - open - 1, (at) => [first, `task-${at.toString(16).padStart(8, '0')}`]);
  const data = 'replace(data, ?1, ?2)';
  fillStore(
    clankie,
    `INSERT INTO tasks (id, state, is_followed, data) SELECT ?2, state, is_followed, ${data} FROM tasks WHERE id = ?1`,
    copies,
  );
  for (const table of ['worktrees', 'assignments', 'landings'])
    fillStore(
      clankie,
      `INSERT INTO ${table} (task_id, data) SELECT ?2, ${data} FROM ${table} WHERE task_id = ?1`,
      copies,
    );
  await clankie.start();
  await expectRoomFor(1, () => task());
});
