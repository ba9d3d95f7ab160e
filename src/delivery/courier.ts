import type { Census } from '../census/census.ts';
import { terminalOf } from '../census/refs.ts';
import type { AgentRun } from '../census/run.ts';
import type { Source } from '../census/source.ts';
import type { Ledger } from '../core/ledger.ts';
import type { Choice, Decisions, OpenDecision } from './decisions.ts';
import type { Dialogs } from './dialogs.ts';
import type { Gate } from './gate.ts';
import { interruptRun } from './interrupt.ts';
import { pinTarget } from './pin.ts';
import type { Pin, Prompt } from './prompt.ts';
import type { Prompts } from './prompts.ts';
import type { Receipts } from './receipts.ts';
import { findPresence, type Presence } from './sight.ts';
import { prepareText, protectText } from './text.ts';

type Parts = {
  census: Census;
  ledger: Ledger;
  prompts: Prompts;
  receipts: Receipts;
  decisions: Decisions;
  gate: Gate;
  dialogs: Dialogs;
};

/** The gate, for the parts of Clankie that lead an agent themselves and so hold a pin rather than a name. */
export class Courier {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  pin(target: string): Promise<Pin> {
    return pinTarget(this.#parts.census, target);
  }

  locate(pin: Pin): Promise<Presence> {
    return findPresence(pin, this.#parts.census, false);
  }

  /** Queues a prompt and gives its receipt's id. Call it inside the transaction that remembers that id. */
  send(caller: string, pin: Pin, original: string): string {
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
    return receipts.blockerOf(prompt) ?? decisions.about(terminalOf(prompt.pin));
  }

  /** Cancels a prompt that has not been typed. Gives whether it never will be, for this or any earlier reason. */
  withdraw(id: string | null): boolean {
    const prompt = this.find(id);
    if (prompt?.phase !== 'queued') return prompt?.delivery_state === 'not_delivered';
    this.#parts.gate.cancel(prompt.id);
    return true;
  }

  answer(decision: OpenDecision, choice: Choice, by: string): Promise<void> {
    return this.#parts.dialogs.answer(decision, choice, by);
  }

  async interrupt(source: Source, run: AgentRun): Promise<void> {
    await interruptRun(source, run);
  }
}
