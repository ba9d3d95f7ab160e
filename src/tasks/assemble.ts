import type { Flags } from '../core/flags.ts';
import type { Journal } from '../core/journal.ts';
import { guard, type Log } from '../core/log.ts';
import type { Places } from '../core/places.ts';
import type { Store } from '../core/store.ts';
import type { Topic } from '../core/topic.ts';
import type { Runner } from '../hosts/runner.ts';
import type { Machines } from '../machines/machine.ts';
import type { SettingsChange } from '../settings/live.ts';
import type { Settings } from '../settings/schema.ts';
import { pruneAttic } from './attic.ts';
import { changingOperations } from './changing-operations.ts';
import { Desk } from './desk.ts';
import { Drift } from './drift.ts';
import { Foreman } from './foreman.ts';
import { takeOrder } from './order.ts';
import { reachOf, weather } from './outages.ts';
import { actOnAnswer, questionAbout } from './questions.ts';
import { Queue } from './queue.ts';
import { readingOperations } from './reading-operations.ts';
import { relocateWorktrees } from './relocate.ts';
import { reconfigure } from './repository-settings.ts';
import { Sites } from './sites/sites.ts';
import { checkingStep } from './steps/check.ts';
import { cleaningStep } from './steps/clean.ts';
import { conversingSteps } from './steps/converse.ts';
import { landingStep } from './steps/land.ts';
import { launchingSteps } from './steps/launch.ts';
import { preparingSteps } from './steps/prepare.ts';
import { setUpAgainBefore } from './steps/set-up-again.ts';
import { TaskShell } from './steps/shell.ts';
import type { Fleet } from './steps/step.ts';
import type { Task } from './task.ts';
import { Tasks } from './tasks.ts';

const RETRY_MS = 5000;

type Parts = {
  places: Places;
  settings: Settings;
  settingsChanged: Topic<SettingsChange>;
  store: Store;
  journal: Journal;
  flags: Flags;
  runner: Runner;
  machines: Machines;
  fleet: Fleet;
  log: Log;
};

/** Wires tasks to the fleet. Nothing moves until `start`. */
export function assembleTasks(parts: Parts) {
  const { places, settings, settingsChanged, store, journal, flags, runner, machines, fleet, log } = parts;
  const { census, decisions, stirred } = fleet;
  const tasks = new Tasks(store, journal);
  const sites = new Sites(census, runner, places.attic);
  const drift = new Drift(tasks, sites, fleet, log);
  const isReachable = (task: Task) => reachOf(census, task)?.reachable ?? false;
  const queue = new Queue(tasks, drift, () => ({
    isPaused: flags.isPaused,
    isReachable,
    maxRunning: settings['tasks.maxRunning'],
  }));
  const desk = new Desk({ tasks, drift, queue, decisions, flags });
  const shell = new TaskShell(sites, fleet);
  const find = (id: string) => tasks.find(id);
  const steps = {
    ...preparingSteps(shell, find),
    ...launchingSteps(fleet, () => settings['tasks.startSeconds'], sites),
    ...conversingSteps(fleet, () => settings['tasks.rateLimitSeconds'] * 1000),
    checking: setUpAgainBefore(shell, checkingStep(shell)),
    landing: landingStep(shell, find),
    cleaning: cleaningStep(shell, fleet),
  };
  const foreman = new Foreman(tasks, steps, log);
  decisions.onTaskAnswer = (decision, choice, caller) =>
    void tasks.update(decision.subject, (task) => actOnAnswer(task, decision, choice, caller));

  const running = new AbortController();
  const { signal } = running;
  const ask = guard(log, 'cannot record a decision', (task: Task) => decisions.set(task.id, questionAbout(task)));
  function attend(task: Task): void {
    foreman.attend(task);
    drift.attend(task);
    ask(task);
  }
  let raising: NodeJS.Timeout | undefined;
  const followMachines = guard<void>(log, 'cannot hold a task for its machine', () => {
    if (signal.aborted) return;
    const raiseAfterMs = settings['delivery.raiseAfterSeconds'] * 1000;
    for (const { id } of tasks.followed.filter(({ machine }) => machine))
      tasks.update(id, (task) => weather(task, reachOf(census, task), raiseAfterMs, Date.now()));
    if (tasks.followed.some(({ outage }) => outage && !outage.isLong)) {
      clearTimeout(raising);
      raising = setTimeout(followMachines, Math.min(raiseAfterMs, RETRY_MS)).unref();
    }
  });
  function advance(): void {
    if (signal.aborted) return;
    queue.advance().catch((error) => {
      log.error({ err: error }, 'cannot start a task');
      setTimeout(advance, RETRY_MS).unref();
    });
  }
  function announce(): void {
    advance();
    desk.changed.publish();
  }

  async function start(): Promise<void> {
    await relocateWorktrees(tasks, places, runner, log);
    void settingsChanged.listen(signal, announce);
    void tasks.changed.listen(signal, attend);
    void tasks.changed.listen(signal, announce);
    void flags.changed.listen(signal, announce);
    void tasks.changed.listen(signal, ({ machine }) => machine && queueMicrotask(followMachines));
    void census.changed.listen(signal, () => followMachines());
    void census.changed.listen(signal, advance);
    void stirred.listen(
      signal,
      guard(log, 'cannot follow a task', () => drift.review()),
    );
    followMachines();
    // A crash may have come between a task's last change and the closing of its decision.
    const asked = decisions.list().flatMap(({ subject }) => tasks.find(subject) ?? []);
    for (const task of [...asked, ...tasks.followed]) attend(task);
    drift.review();
    advance();
  }
  async function stop(): Promise<void> {
    running.abort();
    drift.close();
    await foreman.stop();
  }

  const operations = {
    ...readingOperations(desk, sites),
    ...changingOperations({
      desk,
      sites,
      journal,
      mayCaptainLand: () => settings['captain.mayLand'],
      reconfigure: (task, given = {}) => reconfigure(task, given, settings, places.home),
      takeOrder: (input, caller) => takeOrder(input, caller, { places, settings, runner, tasks, census, machines }),
    }),
  };
  function prune(before: string): void {
    tasks.prune(before);
    pruneAttic(places.attic, before);
  }
  return { desk, operations, start, stop, prune };
}
