import { stateOf } from '../core/agent-states.ts';
import type { Agent } from './fleet.ts';
import {
  type CensusView,
  describeMachines,
  describeScope,
  describeSeat,
  describeTotals,
  isUrgent,
  listAgents,
  nameOf,
  writeBlock,
  writeCensus,
} from './text.ts';

/** One thing that a conversation was told. A new `mark` is a change to report. Only agents have a `name`. Stored. */
type Fact = { mark: string; name?: string };

/** What a conversation has been told of the fleet, by an agent's terminal or one of the keys below. */
type KnownFacts = ReadonlyMap<string, Fact>;

/** A census, and how it changes the known facts. Null removes a fact. */
export type CensusUpdate = { text: string; changes: [key: string, fact: Fact | null][] };

const [SCOPE, MACHINES, SEAT, UNREACHABLE] = ['scope', 'machines', 'seat', 'out of sight'];

// An update with no news is kept under 100 tokens. Names cost about twice as many tokens a character as words do.
const QUIET_CHARACTERS = 270;
const GONE_CHARACTERS = 500;

/** The next census for a conversation: the whole if it has had none, and otherwise the counts and what has changed. */
export function writeUpdate(view: CensusView | undefined, known: KnownFacts): CensusUpdate | undefined {
  if (!view) return known.size > 0 ? writeUnreachable(known) : undefined;
  const facts = listFacts(view);
  const isChanged = (key: string) => facts.get(key)?.mark !== known.get(key)?.mark;
  const changes = [...new Set([...facts.keys(), ...known.keys()])]
    .filter(isChanged)
    .map((key): CensusUpdate['changes'][number] => [key, facts.get(key) ?? null]);
  if (isChanged(SCOPE)) return { text: writeCensus(view), changes };

  const seating = view.seat ? [`${describeSeat(view, view.seat)}.`] : isChanged(SEAT) ? ['You have no seat now.'] : [];
  const summary = [describeTotals(view), ...seating];
  const urgent = view.agents.filter(isUrgent).map((agent) => nameOf(view, agent));
  const room = (QUIET_CHARACTERS - summary.join('\n').length - 90) / 2;
  const gone = changes.flatMap(([key, fact]) => (fact ? [] : (known.get(key)?.name ?? [])));
  const opening = [
    changes.length > 0 ? 'Changes since the last census follow the counts.' : 'No change.',
    ...summary,
    `Need the owner: ${urgent.length > 0 ? listNames(urgent, room) : 'none'}.`,
    ...(isChanged(MACHINES) ? describeMachines(view) : []),
    ...(gone.length > 0 ? [`Gone: ${listNames(gone, GONE_CHARACTERS)}.`] : []),
  ];
  const changed = view.agents.filter(({ terminal_id }) => isChanged(terminal_id));
  return { text: writeBlock([...opening, ...listAgents(view, changed, opening)]), changes };
}

export function replayUpdates(updates: CensusUpdate['changes'][]): KnownFacts {
  const known = new Map<string, Fact>();
  for (const [key, fact] of updates.flat()) {
    if (fact) known.set(key, fact);
    else known.delete(key);
  }
  return known;
}

const writeUnreachable = (known: KnownFacts): CensusUpdate => ({
  text: writeBlock(['The fleet cannot be seen now, so earlier censuses may be out of date. The fleet tool says why.']),
  changes: known.has(UNREACHABLE) ? [] : [[UNREACHABLE, { mark: 'yes' }]],
});

function listFacts(view: CensusView): KnownFacts {
  const facts = new Map<string, Fact>([
    [SCOPE, { mark: describeScope(view) }],
    [MACHINES, { mark: view.machines.map(({ id, reachable }) => `${id} ${reachable}`).join() }],
  ]);
  if (view.seat) facts.set(SEAT, { mark: view.seat.paneId });
  for (const agent of view.agents) facts.set(agent.terminal_id, { mark: markOf(agent), name: nameOf(view, agent) });
  return facts;
}

// Titles are left out, since agents animate them. `since` reveals an agent that has worked and stopped again.
function markOf(agent: Agent): string {
  const { ref, name, kind, stale, question, task, since } = agent;
  return JSON.stringify([ref, name, kind, stateOf(agent), stale, question, task ? task.reason : since]);
}

function listNames(names: string[], room: number): string {
  const named = names.filter((name) => {
    room -= name.length + 2;
    return room >= 0;
  });
  const more = names.length - named.length;
  if (more === 0) return named.join(', ');
  return named.length > 0 ? `${named.join(', ')} and ${more} more` : String(more);
}
