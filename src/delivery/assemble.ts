import type { Census } from '../census/census.ts';
import type { AgentRun } from '../census/run.ts';
import type { Journal } from '../core/journal.ts';
import type { Ledger } from '../core/ledger.ts';
import { type Log, logErrors } from '../core/log.ts';
import type { Store } from '../core/store.ts';
import { Topic } from '../core/topic.ts';
import { Decisions } from '../decisions/decisions.ts';
import { DialogDecisions } from '../decisions/dialogs.ts';
import { paneOperations } from '../decisions/operations.ts';
import type { Settings } from '../settings/schema.ts';
import { questionAbout } from './held-prompts.ts';
import { promptOperations } from './operations.ts';
import type { Prompt } from './prompt.ts';
import { PromptQueues } from './prompt-queues.ts';
import { PromptSender } from './prompt-sender.ts';
import { PromptStore } from './prompt-store.ts';
import { PromptReceipts } from './receipts.ts';

type Parts = {
  settings: Settings;
  store: Store;
  journal: Journal;
  ledger: Ledger;
  census: Census;
  log: Log;
  signal: AbortSignal;
};

/** Wires the gate and the decisions to the census. */
export function assembleDelivery({ settings, store, journal, ledger, census, log, signal }: Parts) {
  const prompts = new PromptStore(store, journal, ledger);
  const decisions = new Decisions(store, journal);
  const review = (prompt: Prompt) => decisions.set(prompt.id, questionAbout(prompt, Date.now()));
  const guarded = <T>(listener: (value: T) => void) => logErrors(log, 'cannot record a decision', listener);
  void prompts.changed.listen(signal, guarded(review));
  // A crash may have come between a prompt's end and the closing of its decision.
  for (const prompt of decisions.list().flatMap(({ subject }) => prompts.find(subject) ?? [])) guarded(review)(prompt);

  const raiseAfterMs = () => settings['delivery.raiseAfterSeconds'] * 1000;
  const gate = new PromptQueues(store, raiseAfterMs, { prompts, census, log, review });
  const dialogs = new DialogDecisions({ decisions, census });
  void census.inspected.listen(
    signal,
    guarded((run) => dialogs.review(run)),
  );
  void census.synced.listen(
    signal,
    guarded(() => dialogs.dropDeparted()),
  );

  const receipts = new PromptReceipts({ ledger, prompts, decisions });
  const operations = {
    ...promptOperations({ census, ledger, prompts, receipts, gate }),
    ...paneOperations({ census, decisions, gate, dialogs }),
  };
  const courier = new PromptSender({ census, ledger, prompts, receipts, decisions, gate, dialogs });
  const stirred = new Topic();
  for (const topic of [prompts.changed, decisions.changed, census.changed])
    void topic.listen(signal, () => stirred.publish());
  // A turn can begin and end between two looks, and leave the census as it was.
  const endings = new WeakMap<AgentRun, number | undefined>();
  void census.inspected.listen(signal, (run) => {
    const at = run.records?.turn?.ending?.at;
    if (endings.get(run) === at) return;
    endings.set(run, at);
    stirred.publish();
  });
  return { operations, decisions, gate, fleet: { census, courier, decisions, stirred } };
}
