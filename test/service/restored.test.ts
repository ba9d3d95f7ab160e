import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { Flags } from '../../src/core/flags.ts';
import { Store } from '../../src/core/store.ts';
import { settleRestoredStore } from '../../src/service/restored.ts';
import { scratchFolder } from '../../testkit/scratch.ts';

test('a restored store drops the messages that were waiting for a web conversation, and keeps those that had ended', () => {
  const store = new Store(join(scratchFolder(), 'store'));
  store.run("INSERT INTO browser_chats VALUES ('chat', 'claude.ai/1', '{}')");
  const add = (id, closedAt, state) =>
    store.run("INSERT INTO browser_messages VALUES (?, 'chat', ?, ?)", id, closedAt, JSON.stringify({ state }));
  add('ended', '2026-01-01', 'delivered');
  add('open', null, 'queued');
  new Flags(store).set('copied_at', '2026-01-02');

  settleRestoredStore(store);
  const sql = "SELECT data ->> 'state' FROM browser_messages WHERE closed_at NOT NULL ORDER BY id";
  expect(store.column(z.string(), sql)).toEqual(['delivered', 'dropped']);
  store.close();
});
