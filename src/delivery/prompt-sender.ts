import type { Census } from '../census/census.ts';
import { identifyTarget } from '../census/identity.ts';
import { terminalOf } from '../census/refs.ts';
import type { AgentRun } from '../census/run.ts';
import type { CensusSource } from '../census/source.ts';
import type { Ledger } from '../core/ledger.ts';
import type { DecisionChoice, Decisions, OpenDecision } from '../decisions/decisions.ts';
import type { DialogDecisions } from '../decisions/dialogs.ts';
import { interruptRun } from '../panes/interrupt.ts';
import { lookUpRun, type RunLookup } from './observation.ts';
import type { AgentIdentity, Prompt } from './prompt.ts';
import type { PromptQueues } from './prompt-queues.ts';
import type { PromptStore } from './prompt-store.ts';
import type { PromptReceipts } from './receipts.ts';
import { prepareText, protectText } from './text.ts';

type Parts = {
  census: Census;
  ledger: Ledger;
  prompts: PromptStore;
  receipts: PromptReceipts;
  decisions: Decisions;
  gate: PromptQueues;
  dialogs: DialogDecisions;
};

/** The gate, for the parts of Clankie that lead an agent themselves and so hold a pin rather than a name. */
export class PromptSender {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  identify(target: string): Promise<AgentIdentity> {
    return identifyTarget(this.#parts.census, target);
  }

  locate(pin: AgentIdentity): Promise<RunLookup> {
    return lookUpRun(pin, this.#parts.census, false);
  }

  /** Queues a prompt and gives its receipt's id. Call it inside the transaction that remembers that id. */
  send(caller: string, pin: AgentIdentity, original: string): string {
    const { ledger, gate } = this.#parts;
    const intent = { caller, key: undefined, operation: 'tell', input: { target: pin.ref, text: original } };
    const manner = { isNow: false, isCommand: false, isBlind: false };
    return ledger.commit(intent, (id) => {
      gate.enqueue({ id, pin, ...protectText(prepareText(original, false), pin.kind), ...manner });
      return id;
    }).result;
  }

  find(id: string | null): Prompt | undefined {
    return id === null ? undefined : this.#parts.prompts.find(id);
  }

  /** The decision that holds the prompt up, or else its agent's dialog. */
  blockerOf(prompt: Prompt): OpenDecision | undefined {
    const { receipts, decisions } = this.#parts;
    return receipts.blockerOf(prompt) ?? decisions.forSubject(terminalOf(prompt.pin));
  }

  /** Cancels a prompt that has not been typed. Gives whether it never will be, for this or any earlier reason. */
  withdraw(id: string | null): boolean {
    const prompt = this.find(id);
    if (prompt?.phase !== 'queued') return prompt?.delivery_state === 'not_delivered';
    this.#parts.gate.cancel(prompt.id);
    return true;
  }

  answer(decision: OpenDecision, choice: DecisionChoice, by: string): Promise<void> {
    return this.#parts.dialogs.answer(decision, choice, by);
  }

  async interrupt(source: CensusSource, run: AgentRun): Promise<void> {
    await interruptRun(source, run);
  }
}
