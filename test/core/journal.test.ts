import { expect, test } from 'vitest';
import { scratchStore, thrownBy } from '../../testkit/scratch.ts';

const PAST = '2000-01-01T00:00:00.000Z';
const FUTURE = '2999-01-01T00:00:00.000Z';

test('cursors go on across a restart, even when retention has emptied the journal', () => {
  const { path, store, journal } = scratchStore();
  journal.append('one', {});
  journal.prune(FUTURE, 100);
  store.close();
  const reopened = scratchStore(path).journal;
  reopened.append('two', { detail: 2 });
  expect(reopened.read(1)).toEqual([{ cursor: 2, at: expect.any(String), type: 'two', detail: 2 }]);
});

test('a reader behind retention, or ahead of the journal, is told so', () => {
  const { journal } = scratchStore();
  for (const type of ['a', 'b', 'c', 'd']) journal.append(type, {});
  journal.prune(PAST, 2);
  expect(journal.read(2).map(({ type }) => type)).toEqual(['c', 'd']);
  for (const cursor of [1, 5]) {
    expect(thrownBy(() => journal.read(cursor)).toJSON()).toMatchObject({
      code: 'cursor_expired',
      oldest_cursor: 2,
      newest_cursor: 4,
    });
  }
});

test('a follower gets a backlog of several pages and then what is new, each once', async () => {
  const { store, journal } = scratchStore();
  store.transaction(() => Array.from({ length: 1200 }, () => journal.append('old', {})));
  const cursors = [];
  for await (const { cursor, type } of journal.follow(0, true, new AbortController().signal)) {
    cursors.push(cursor);
    if (cursor === 1200) setImmediate(() => journal.append('new', {}));
    if (type === 'new') break;
  }
  expect(cursors).toEqual(Array.from({ length: 1201 }, (_, at) => at + 1));
});
