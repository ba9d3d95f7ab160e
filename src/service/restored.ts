import { Conversations } from '../captain/conversations.ts';
import { Turns } from '../captain/turns.ts';
import { ClankieError } from '../core/errors.ts';
import { Flags } from '../core/flags.ts';
import { Journal } from '../core/journal.ts';
import { Ledger } from '../core/ledger.ts';
import type { Store } from '../core/store.ts';
import { Decisions } from '../delivery/decisions.ts';
import { Prompts } from '../delivery/prompts.ts';
import { abandon } from '../delivery/transitions.ts';
import { Chats } from '../integrations/browser/chats.ts';
import { Messages } from '../integrations/browser/messages.ts';
import { renameUnstarted } from '../tasks/relocate.ts';
import type { Task } from '../tasks/task.ts';
import { Tasks } from '../tasks/tasks.ts';
import { fail, takeBack } from '../tasks/transitions.ts';

const DETAIL = 'The store was restored from a backup, and it may have gone further since. Look before you resume it.';

/**
 * What a copy of the store has yet to do, the original may have done. So the first start on one ends all of that.
 * Call it before anything reads the store. Its journal has no taps, so it wakes nobody.
 */
export function settleRestoredStore(store: Store): void {
  const copied_at = new Flags(store).get('copied_at');
  if (!copied_at) return;
  const journal = new Journal(store);
  const now = Date.now();
  store.transaction(() => {
    const prompts = new Prompts(store, journal, new Ledger(store, journal));
    const decisions = new Decisions(store, journal);
    const unsure = prompts.listOpen().filter(({ phase }) => phase !== 'taken');
    for (const prompt of unsure) {
      const ended = abandon(prompt, 'interrupted', 'restored', now);
      prompts.save(prompt, prompt.sending ? ended : { ...ended, delivery_state: 'delivery_unknown' });
      decisions.set(prompt.id, undefined);
    }

    const tasks = new Tasks(store, journal);
    const open = tasks.followed.filter(({ step }) => step !== 'settled' && step !== 'cleaning');
    const interrupt = fail('interrupted', DETAIL, { retriesLeft: 0, mayLaunch: false, landing: null }, now);
    // What the agent may not have been told, such as a revision, is kept for when the task is resumed.
    const isUnsure = ({ promptId }: Task) => unsure.some(({ id }) => id === promptId);
    // One update for each task, since a second in this transaction would not see the first.
    const openIds = new Set(open.map(({ id }) => id));
    for (const id of new Set([...openIds, ...tasks.listUnstarted()])) {
      tasks.update(id, (stored) => {
        const task = stored.start ? stored : renameUnstarted(stored);
        return openIds.has(id) ? interrupt(isUnsure(task) ? takeBack(task) : task) : task;
      });
    }

    const turns = new Turns(store, journal, new Conversations(store, journal));
    const cut = turns.listOpen().filter(({ joined }) => !joined);
    const error = new ClankieError('turn_cut_short', 'The store was restored from a backup made during this turn.');
    for (const { id, usage } of cut) turns.end(id, { reply: null, usage, error: error.toJSON() });

    const chats = new Chats(store, journal);
    const messages = new Messages(store, chats);
    for (const message of chats.list().flatMap(({ id }) => messages.listOpen(id)))
      messages.save({ ...message, state: 'dropped' });

    for (const rows of [
      'wakes',
      'watches',
      'browser_wakes',
      'browser_watches',
      'file_swaps',
      'alerts WHERE due_at NOT NULL',
      "flags WHERE name = 'copied_at'",
    ])
      store.run(`DELETE FROM ${rows}`);
    journal.append('store.restored', { copied_at, prompts: unsure.length, tasks: open.length, turns: cut.length });
  });
}
