import { createHash } from 'node:crypto';
import { stripVTControlCharacters } from 'node:util';
import { type AgentDialog, DIALOG_SETTLE_MS } from '../agents/kind.ts';
import type { Census } from '../census/census.ts';
import { type AgentRun, HERDR_LAG_MS } from '../census/run.ts';
import { ClankieError } from '../core/errors.ts';
import { clip, clipStart, escapeControls, oneLine } from '../core/text.ts';
import { sleep } from '../core/waiting.ts';
import type { Pane } from '../herdr/client.ts';
import { keyboardOf } from '../panes/keyboard.ts';
import type { DecisionChoice } from './decisions.ts';
import { DETAIL_CHARACTERS, type DecisionQuestion, type Decisions, type OpenDecision } from './decisions.ts';

// An answered dialog stays on the screen until the agent has read the keys.
const LINGER_MS = 3000;
// An agent can report being blocked just before it draws a dialog, and just after it erases one.
const DRAWING_MS = 1500;
// An agent may redraw the dialog, with the choice ticked, as it closes it.
const CLOSING_MS = 500;

/** Keeps a decision open for each agent's dialog, and sends an answer only if the same dialog still shows. */
export class DialogDecisions {
  readonly #decisions: Decisions;
  readonly #census: Census;
  readonly #answered = new WeakMap<AgentRun, { fingerprint: string; at: number }>();
  /** herdr's status counter when the dialog was seen. A change means a new dialog, even if it looks the same. */
  readonly #blockedAt = new WeakMap<OpenDecision, number>();
  readonly #drawn = new WeakMap<AgentRun, { fingerprint: string; at: number }>();
  readonly #unreadableSince = new WeakMap<AgentRun, number>();

  constructor(decisions: Decisions, census: Census, signal: AbortSignal) {
    this.#decisions = decisions;
    this.#census = census;
    decisions.register('dialog', { perform: (decision, choice, caller) => this.answer(decision, choice, caller.id) });
    void census.inspected.listen(signal, (run) => this.#syncDecision(run));
    void census.synced.listen(signal, () => this.#closeDeparted());
  }

  #syncDecision(run: AgentRun): void {
    const decisions = this.#decisions;
    const { pane, terminal } = run;
    const question = this.#isAsking(run) ? toQuestion(run) : undefined;
    const open = decisions.forSubject(terminal);
    if (!question || (open && this.#isNewDialog(open, pane))) {
      decisions.set(terminal, undefined);
      this.#answered.delete(run);
    } else if (open && pane.status === 'blocked' && Date.now() - Date.parse(open.created_at) > HERDR_LAG_MS) {
      this.#blockedAt.set(open, pane.sequence);
    }
    if (!question) this.#drawn.delete(run);
    else if (this.#isDrawn(run, question.fingerprint) && !this.#isJustAnswered(run, question.fingerprint))
      decisions.set(terminal, question);
  }

  /** Closes the decisions of agents that have left. An agent on an unreachable machine may still be asking. */
  #closeDeparted(): void {
    for (const decision of this.#decisions.list().filter(({ about }) => about === 'dialog')) {
      const { machine, run } = this.#census.locateTerminal(decision.subject);
      if (!machine || (!run && machine.source?.runs.hasSynced)) this.#decisions.close(decision, null);
    }
  }

  async answer(decision: OpenDecision, choice: DecisionChoice, by: string): Promise<void> {
    const [decisions, census] = [this.#decisions, this.#census];
    await sleep(Math.min(Date.parse(decision.created_at) + DIALOG_SETTLE_MS - Date.now(), DIALOG_SETTLE_MS));
    const source = await census.locateTerminal(decision.subject).machine?.requireSource();
    const { run } = census.locateTerminal(decision.subject);
    await run?.inspect();
    decisions.requireOpen(decision.id);
    if (run?.outage) throw run.outage;
    const message = `The dialog of decision ${decision.id} has changed. No key was sent.`;
    const changed = new ClankieError('decision_closed', message);
    if (!source || !run?.process) throw changed;

    let refusal = changed;
    let isMarkedAnswered = false;
    const typed = await keyboardOf(source).type(run, run.process.pid, ({ pane, screen }) => {
      if (!screen?.dialog || fingerprintOf(run, screen.dialog) !== decision.fingerprint) return undefined;
      if (this.#isNewDialog(decision, pane) || this.#isJustAnswered(run, decision.fingerprint)) return undefined;
      if (decisions.forSubject(decision.subject) !== decision) return undefined;
      const keys = screen.dialog.choices.find(({ id }) => id === choice.id)?.keys ?? [];
      if (keys.length === 0) {
        refusal = new ClankieError('answer_in_pane', 'A draft or a text field would take the keys, so none was sent.');
        return undefined;
      }
      this.#answered.set(run, { fingerprint: decision.fingerprint, at: performance.now() });
      isMarkedAnswered = true;
      return { keys };
    });
    if (typed.result === 'declined' || typed.result === 'refused') {
      if (isMarkedAnswered) this.#answered.delete(run);
      void run.inspect();
      throw typed.result === 'refused' ? typed.error : refusal;
    }
    decisions.close(decision, typed.result === 'typed' ? { label: choice.label, by } : null);
    void inspectRepeatedly(run, LINGER_MS);
    if (typed.result === 'uncertain')
      throw new ClankieError('delivery_unknown', 'herdr did not say whether it sent the keys.');
  }

  #isAsking(run: AgentRun): boolean {
    const isBlocked = run.status === 'blocked';
    if (!isBlocked || !run.kind || run.screen?.dialog) {
      this.#unreadableSince.delete(run);
      return isBlocked;
    }
    const since = this.#unreadableSince.get(run) ?? performance.now();
    if (!this.#unreadableSince.has(run)) void inspectRepeatedly(run, DRAWING_MS);
    this.#unreadableSince.set(run, since);
    const isOpen = this.#decisions.forSubject(run.terminal)?.choices.length === 0;
    return isOpen || performance.now() - since >= DRAWING_MS;
  }

  #isDrawn(run: AgentRun, fingerprint: string): boolean {
    const ms = run.kind?.dialogDrawingMs;
    if (!ms) return true;
    const seen = this.#drawn.get(run);
    if (seen?.fingerprint === fingerprint) return performance.now() - seen.at >= ms;
    this.#drawn.set(run, { fingerprint, at: performance.now() });
    void sleep(ms + 10).then(() => run.inspect());
    return false;
  }

  #isJustAnswered(run: AgentRun, fingerprint: string): boolean {
    const answered = this.#answered.get(run);
    if (!answered) return false;
    return performance.now() - answered.at < (answered.fingerprint === fingerprint ? LINGER_MS : CLOSING_MS);
  }

  #isNewDialog(decision: OpenDecision, { status, sequence }: Pane): boolean {
    return status === 'blocked' && (this.#blockedAt.get(decision) ?? sequence) !== sequence;
  }
}

/** Inspects a run that is about to redraw: soon, a little later, and once `ms` have passed. */
async function inspectRepeatedly(run: AgentRun, ms: number): Promise<void> {
  for (const pause of [100, CLOSING_MS - 50, ms - CLOSING_MS]) await sleep(pause).then(() => run.inspect());
}

function toQuestion(run: AgentRun): DecisionQuestion {
  const { pane, screen, ansi } = run;
  const who = { about: 'dialog' as const, ref: run.ref, name: pane.name && oneLine(pane.name, 200) };
  if (screen?.dialog) {
    const { question, detail, choices } = screen.dialog;
    return {
      ...who,
      question: oneLine(question, 1000),
      detail: clip(escapeControls(detail), DETAIL_CHARACTERS),
      choices: choices.map(({ id, label }) => ({ id, label: oneLine(label, 300) })),
      fingerprint: fingerprintOf(run, screen.dialog),
    };
  }
  const rows = escapeControls(stripVTControlCharacters(ansi)).split('\n');
  const written = rows.flatMap((row) => row.trimEnd() || []);
  const detail = clipStart(written.slice(-20).join('\n'), DETAIL_CHARACTERS);
  const fingerprint = fingerprintOf(run, { question: '', detail: '', choices: [] });
  return { ...who, question: 'It is waiting for input.', detail, choices: [], fingerprint };
}

// White space is left out, so that a resized pane shows the same dialog.
function fingerprintOf({ process }: AgentRun, { question, detail, choices }: AgentDialog): string {
  const words = [process?.pid, question, detail, ...choices.map(({ label }) => label)].join('\0');
  return createHash('sha256').update(words.replace(/\s+/g, '')).digest('hex');
}
