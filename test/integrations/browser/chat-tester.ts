import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect } from 'vitest';
import { createRepository } from '../../../testkit/repository.ts';
import { until } from '../../../testkit/until.ts';

/** Workspaces, the cheapest work that can end in one, and a tab's part played with no browser. */
export function addChatTester({ sandbox, herdr, clankie }) {
  const call = (name, input = {}) => clankie.client.call(name, input);
  const tester = {
    call,
    async open(label, repo = createRepository(join(sandbox.home, label))) {
      const pane = await herdr.addShell({ cwd: repo.path, label });
      const isOpen = ({ ref, roots }) => ref === `local/default/${pane.workspace_id}` && roots.includes(repo.path);
      const { ref } = await until(label, async () => (await call('browser.workspaces')).workspaces.find(isOpen));
      return { ref, repo, pane };
    },
    async bind(address, { ref }, switches = { automatic: true }) {
      const { id } = await call('browser.bind', { address, workspace: ref });
      return call('browser.set', { chat: id, ...switches });
    },
    async unbindAll() {
      for (const { id } of (await call('browser.chats')).chats) await call('browser.unbind', { chat: id });
    },
    view: async (name) => (await call('browser.chats')).chats.find(({ id, address }) => [id, address].includes(name)),
    until: (name, expected) => expect.poll(() => tester.view(name), { interval: 250 }).toMatchObject(expected),
    job: async ({ repo }, command = 'true') =>
      (await call('job.start', { root: repo.path, command, confirm_busy: true })).session_id,
    write(sql, ...values) {
      const store = new DatabaseSync(clankie.places.store, { timeout: 30_000 });
      store.prepare(sql).run(...values);
      store.close();
    },
    /** Wakes for jobs that are named 1 to `count`. Real ones would cost a process each. */
    owe: (chat, count = 1) =>
      tester.write(
        `${countTo(count)} INSERT INTO browser_wakes (conversation, subject, news)
         SELECT ?, 'job ' || n, json_object('agent', 'j_' || n, 'outcome', 'exit 0') FROM each`,
        chat,
      ),
    async see(chat, message, sight) {
      const { address } = await tester.view(chat);
      await call('browser.see', { message, sight: { address, tail: 'end', loaded_at: 0, ...sight } });
    },
    /** The texts of the alerts about web conversations, from now on. */
    async watchAlerts() {
      const list = async () => (await clankie.events()).filter(({ about }) => about === 'browser');
      const { length } = await list();
      return async () => (await list()).slice(length).map(({ text }) => text);
    },
    async claim(chat) {
      await tester.until(chat, { due: true });
      return call('browser.claim', { chat, attempt: randomUUID(), tail: 'end' });
    },
    /** Takes the next message, says that it was answered, and gives its text. */
    async hear(chat) {
      const { id, text } = await tester.claim(chat);
      await tester.see(chat, id, { mark: 'answered' });
      return text;
    },
  };
  return tester;
}

/** The start of a statement, which gives it a table `each` of the numbers `n`. */
export const countTo = (count) =>
  `WITH RECURSIVE each(n) AS (SELECT 1 UNION SELECT n + 1 FROM each WHERE n < ${count})`;

/** The lines of JSON in a message. */
export const factsIn = (text) => text.split('\n').flatMap((line) => (line.startsWith('{') ? JSON.parse(line) : []));

/** The start of a Native Messaging frame. */
export const headOf = (length) => Buffer.from(Uint32Array.of(length).buffer);
