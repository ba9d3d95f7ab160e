import type { AgentRun } from '../census/run.ts';
import type { Journal } from '../core/journal.ts';
import { logErrors } from '../core/log.ts';
import { Topic } from '../core/topic.ts';
import type { Settings } from '../settings/schema.ts';
import { heldPromptHandler, questionAbout } from './held-prompts.ts';
import { promptOperations } from './operations.ts';
import type { Prompt } from './prompt.ts';
import { PromptSender, type SenderDependencies } from './prompt-sender.ts';
import { PromptStore } from './prompt-store.ts';

type DeliveryDependencies = Pick<SenderDependencies, 'store' | 'ledger' | 'census' | 'decisions' | 'log'> & {
  settings: Settings;
  journal: Journal;
  signal: AbortSignal;
};

export function assembleDelivery(deps: DeliveryDependencies) {
  const { settings, store, journal, ledger, census, decisions, log, signal } = deps;
  const prompts = new PromptStore(store, journal, ledger);
  const syncDecision = (prompt: Prompt) => decisions.set(prompt.id, questionAbout(prompt, Date.now()));
  const raiseAfterMs = () => settings['delivery.raiseAfterSeconds'] * 1000;
  const sender = new PromptSender({ ...deps, prompts, syncDecision, raiseAfterMs });

  decisions.register('prompt', heldPromptHandler(sender, decisions));
  void prompts.changed.listen(signal, syncDecision);
  // A crash may have come between a prompt's end and the closing of its decision.
  const asked = decisions.list().flatMap(({ subject }) => prompts.find(subject) ?? []);
  asked.forEach(logErrors(log, 'cannot record a decision', syncDecision));

  const activity = new Topic();
  for (const topic of [prompts.changed, decisions.changed, census.changed])
    void topic.listen(signal, () => activity.publish());
  // A turn can begin and end between two polls, and leave the census unchanged.
  const endings = new WeakMap<AgentRun, number | undefined>();
  void census.inspected.listen(signal, (run) => {
    const at = run.records?.turn?.ending?.at;
    if (endings.get(run) === at) return;
    endings.set(run, at);
    activity.publish();
  });
  return { sender, activity, operations: promptOperations(census, sender, { ledger, prompts, decisions }) };
}
