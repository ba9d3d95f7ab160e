import { isSameProcess } from '../../census/process.ts';
import type { AgentRun } from '../../census/run.ts';
import { NO_TOKENS, sumOf } from '../../census/tokens.ts';
import { inert } from '../../core/text.ts';
import { askUntil } from '../../core/topic.ts';
import { bookmarkOf, findEnding } from '../../delivery/follow.ts';
import { type Ending, PLAIN_BOX, type Prompt, sourceOf } from '../../delivery/prompt.ts';
import { answerOnScreen, writePrompt } from '../messages.ts';
import type { Move, Task } from '../task.ts';
import { endTurn, followAgent, goTo, loseTurn, takeBack } from '../transitions.ts';
import { findAgent, findStir, type Whereabouts } from './agent.ts';
import { checkFolder } from './agent-folder.ts';
import { BACKGROUND_REMINDER, weighBackground } from './background.ts';
import { type Doing, type Fleet, findOverdue, holdFor, type Shift, verifySession } from './step.ts';

const LOOK_MS = 1000;
const SLOW_LOOK_MS = 5000;
// After a restart, the gate needs a moment to read that a turn ended in time.
const CATCH_UP_MS = 3000;
// A box that is not recognised may have been left in its shell mode. To a shell, this start is a syntax error.
const NO_SHELL_RUNS = '1) ';

/** The steps in which the agent has the word. */
export function conversingSteps(fleet: Fleet, firstRestMs: () => number) {
  const { census, courier, decisions, stirred } = fleet;
  const until = (signal: AbortSignal, everyMs: number, look: () => Promise<Move | undefined>) =>
    askUntil(look, { topic: stirred, everyMs, signal });
  const lose = ({ gone }: Whereabouts): Move | undefined => gone && ((task) => loseTurn(task, gone, null, Date.now()));

  const telling: Doing = (task, { signal, read }) =>
    until(signal, LOOK_MS, async () => {
      const agent = await findAgent(fleet, task);
      if (!agent.run) return lose(agent) ?? findOverdue(read());
      // A box that had to be probed for at the start may have been recognised since.
      const ownBox = (agent.run.screen?.box !== 'empty' && task.pin?.ownBox) || PLAIN_BOX;
      const pin = { ...(await courier.pin(agent.run.ref)), ownBox };
      if (!isSameProcess(pin, task.pin ?? undefined)) return undefined;
      const misplaced = await checkFolder(agent.run, await verifySession(fleet, task), task);
      if (misplaced) return misplaced;
      // Its time may have run out, or it may have been cancelled, while an earlier prompt was on its way.
      const earlier = courier.find(task.promptId);
      const isUnsent = courier.withdraw(task.promptId);
      const wasBriefed = earlier?.delivery_state === 'delivered' && isSameProcess(earlier.pin, pin);
      // The prompt is queued in the transaction that remembers it, so it is sent once.
      return (now) => {
        const sent = (isUnsent ? takeBack(now) : now).outbox;
        const isBriefed = now.isBriefed || wasBriefed;
        const text = writePrompt({ ...now, isBriefed, outbox: sent });
        const promptId = courier.send('tasks', pin, ownBox.isRecognised ? text : `${NO_SHELL_RUNS}${text}`);
        return goTo('listening', {
          pin,
          promptId,
          isBriefed,
          hasOpenQuestion: false,
          mayLaunch: false,
          sent,
          outbox: [],
        })(now);
      };
    });

  const listening: Doing = (task, shift) => {
    const beganAt = Date.now();
    return until(shift.signal, LOOK_MS, async () => {
      const prompt = courier.find(task.promptId);
      const move = await (prompt ? followPrompt(prompt, shift) : followRun(task, shift));
      return move ?? (Date.now() - beganAt > CATCH_UP_MS ? findOverdue(shift.read()) : undefined);
    });
  };

  async function followPrompt(prompt: Prompt, { read, save }: Shift): Promise<Move | undefined> {
    const { id, pin, ending, delivery_state, tokens } = prompt;
    const source = sourceOf(prompt);
    const isDelivered = delivery_state === 'delivered';
    save((task) => {
      const isNew =
        (isDelivered && !task.isBriefed) ||
        task.pin?.ref !== pin.ref ||
        (source && source.conversation !== task.source?.conversation);
      return isNew ? { ...task, pin, isBriefed: task.isBriefed || isDelivered, source: source ?? task.source } : task;
    });
    if (ending && (isDelivered || prompt.phase === 'closed')) {
      const move = await conclude(read(), ending, tokens, census.runOf(pin));
      return move && ((task) => move({ ...(isDelivered ? task : takeBack(task)), pin }));
    }
    // Behind a cut link nobody can look at the pane, and the records may settle it as soon as they can be read.
    const isInDoubt = delivery_state === 'delivery_unknown' && prompt.reason !== 'machine_unreachable';
    const blocker = courier.blockerOf(prompt);
    if (blocker) save(holdFor({ reason: blocker.about === 'dialog' ? 'dialog' : 'prompt_held', about: blocker.id }));
    else save(holdFor(isInDoubt ? { reason: 'delivery_unknown', about: id } : null));
    return undefined;
  }

  async function followRun(task: Task, { read, save }: Shift): Promise<Move | undefined> {
    const agent = await findAgent(fleet, task);
    const { run } = agent;
    if (!run) return lose(agent);
    const ending = findEnding(run, task.heard, census.sinceOf(run));
    if (ending) return conclude(read(), ending, run.records?.turn?.tokens ?? NO_TOKENS, run);
    const dialog = decisions.about(run.terminal);
    save(holdFor(dialog ? { reason: 'dialog', about: dialog.id } : null));
    return undefined;
  }

  /** Gives nothing while the agent only waits for a command of its own. */
  async function conclude(
    before: Task,
    ending: Ending & { at: number },
    tokens: Task['tokens'],
    run: AgentRun | undefined,
  ): Promise<Move | undefined> {
    const isUnrecorded = run && ending.outcome === 'finished' && ending.evidence !== 'records';
    const shown =
      isUnrecorded && (await census.stationOf(run.address.machine)?.source?.herdr.readScreen(run.pane.paneId));
    const answer = shown ? answerOnScreen(inert(shown.text)) : ending.answer;
    const heard = run ? bookmarkOf(run, ending.at) : { at: ending.at, sequence: 0 };
    const turn = { ...ending, answer, heard, tokens };
    const next = run ? await weighBackground(before, turn, run) : 'end';
    if (next === 'wait') return undefined;
    if (next === 'follow') return (task) => followAgent(null)({ ...task, heard, tokens: sumOf(task.tokens, tokens) });
    const said = next === 'remind' ? [BACKGROUND_REMINDER] : [];
    return (task) => endTurn({ ...task, outbox: [...task.outbox, ...said] }, turn, firstRestMs(), Date.now());
  }

  /** While it waits for an answer or for the provider, the owner may also go to the pane and carry on there. */
  const idling: Doing = (task, { signal }) => {
    const endsAt = task.step === 'resting' ? (task.rest.until ?? Number.POSITIVE_INFINITY) : Number.POSITIVE_INFINITY;
    return until(signal, Math.min(Math.max(endsAt - Date.now(), LOOK_MS), SLOW_LOOK_MS), async () => {
      const agent = await findAgent(fleet, task);
      // After a resume, the question waits for its answer before any agent is brought back.
      if (agent.gone) return task.mayLaunch && task.step === 'asking' ? undefined : lose(agent);
      return findStir(fleet, task, agent) ?? (Date.now() >= endsAt ? goTo('telling') : undefined);
    });
  };

  return { telling, listening, asking: idling, resting: idling };
}
