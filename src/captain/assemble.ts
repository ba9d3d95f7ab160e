import { Tallies } from '../census/tallies.ts';
import type { Dispatcher } from '../core/dispatcher.ts';
import type { Flags } from '../core/flags.ts';
import type { Journal } from '../core/journal.ts';
import type { Ledger } from '../core/ledger.ts';
import type { Log } from '../core/log.ts';
import { expandHome, type Places } from '../core/places.ts';
import { READING_ROOM } from '../core/reading-room.ts';
import type { Store } from '../core/store.ts';
import type { Topic } from '../core/topic.ts';
import type { Environment } from '../hosts/environment.ts';
import type { SettingsChange } from '../settings/live.ts';
import type { Settings } from '../settings/schema.ts';
import type { Fleet } from '../work/assignments/fleet-access.ts';
import type { TaskService } from '../work/tasks/task-service.ts';
import { Briefing } from './briefing.ts';
import { Captain } from './captain.ts';
import { conversationOperations } from './conversation-operations.ts';
import { Conversations } from './conversations.ts';
import { Minds } from './minds.ts';
import { Openings } from './openings.ts';
import { loadPi } from './pi.ts';
import { piMinds } from './pi-mind.ts';
import { READING_WAKE, wakeOnBatches } from './reading-room.ts';
import type { Meter } from './running-turn.ts';
import { Spending } from './spending.ts';
import type { Bridge } from './tools.ts';
import { turnOperations } from './turn-operations.ts';
import { Turns } from './turns.ts';
import { usageOperation } from './usage-operation.ts';
import { assembleWakes } from './wakes/assemble.ts';

type Parts = {
  places: Places;
  settings: Settings;
  settingsChanged: Topic<SettingsChange>;
  store: Store;
  journal: Journal;
  ledger: Ledger;
  flags: Flags;
  dispatcher: Dispatcher;
  fleet: Fleet;
  desk: TaskService;
  shellEnvironment: Environment;
  log: Log;
};

/** Wires the captain's parts together. No turn runs until `start`. */
export function assembleCaptain(parts: Parts) {
  const { places, settings, store, journal, ledger, flags, dispatcher, desk, log } = parts;
  const conversations = new Conversations(store, journal);
  const turns = new Turns(store, journal, conversations);
  const tallies = new Tallies(store);
  const spending = new Spending({ store, tallies, journal, flags, dailyTokens: () => settings['captain.dailyTokens'] });
  const waking = assembleWakes({
    ...parts,
    conversations,
    turns,
    spending,
    advance: (conversation): void => captain.advance(conversation),
    warmUp: () => void loadPi().catch(() => {}),
  });
  const { wakes, waker } = waking;
  wakeOnBatches(journal, conversations, wakes);

  const bridge: Bridge = {
    dispatcher,
    listKeys: (prefix) => ledger.listByKey('captain', prefix).flatMap(({ key }) => key ?? []),
    onResult: ({ turnId = '' }, result) => waker.noteShown(turnId, result),
  };
  const meter: Meter = {
    add: (turn, usage) =>
      spending.add(turn, [...new Set(wakes.list(turn.conversation, turn.id).map(({ subject }) => subject))], usage),
    isSpent: () => spending.tellIfSpent(),
  };
  const isReadingRoom = (file: string) => conversations.find(READING_ROOM)?.file === file;
  const pi = piMinds({ places, settings, bridge, isReadingRoom, env: parts.shellEnvironment });
  const minds = new Minds(pi.open, pi.describeSettings);
  const briefing = new Briefing(parts.fleet.census, places.home);
  const openings = new Openings({
    settings,
    ledger,
    turns,
    conversations,
    summarise: (turn) => (turn.conversation === READING_ROOM ? READING_WAKE : waker.summarise(turn)),
  });
  const defaultDirectory = () => expandHome(settings['captain.workingDirectory'] ?? '~', places.home);
  const censusFor = async (turnId: string) =>
    turns.require(turnId).conversation === READING_ROOM ? () => undefined : briefing.censusFor(turnId);
  const captain = new Captain({ turns, conversations, minds, openings, meter, censusFor, defaultDirectory, log });

  const hasModel = () => settings['captain.model'] !== undefined;
  const operations = {
    ...turnOperations({ captain, turns, conversations, briefing, hasModel }),
    ...conversationOperations({ captain, turns, conversations, minds, folder: places.conversations }),
    ...waking.operations,
    usage: usageOperation({ spending, tallies, tasks: desk.tasks, wakes }),
  };
  const running = new AbortController();
  return {
    captain,
    operations,
    settle: pi.settle,
    callerFor: (turnId: string) => openings.callerFor(turnId),
    start(): void {
      void conversations.feed.listen(running.signal, ({ event }) => {
        if (event.type === 'turn' && event.turn.ended_at) briefing.release(event.turn.id);
      });
      // A raised budget lets held wakes go.
      void parts.settingsChanged.listen(running.signal, () => waker.stirred.publish());
      captain.recover();
      waking.start(running.signal);
    },
    async stop(): Promise<void> {
      running.abort();
      await captain.stop();
    },
    prune(before: string): void {
      conversations.prune(before);
      spending.prune(before);
    },
  };
}
