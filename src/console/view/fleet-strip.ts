import { describeMachine, formatMachineSuffix, hasRemoteMachines } from '../../client/describe-fleet.ts';
import type { Agent, Fleet } from '../../client/types.ts';
import { countByState, needsOwner, stateOf } from '../../core/agent-states.ts';
import { oneLine, plural } from '../../core/text.ts';
import type { ServiceConnection } from '../connection.ts';
import { fit, joinWrapping, maxWidth, SEPARATOR } from './lines.ts';
import { hintFor } from './notes.ts';
import { bold, dim, red, statusStyles, yellow } from './theme.ts';

const WIDEST_NAME = 24;
const MOST_UNREACHABLE = 3;
const NARROW = 70;

type FleetFacts = Pick<ServiceConnection, 'state' | 'reason' | 'fleet' | 'decisions'>;

/** The fleet's counts, or why they are unknown. Stale counts are never shown. */
export function drawFleetStrip({ state, reason, fleet, decisions }: FleetFacts, width: number) {
  if (state === 'down') {
    const advice = reason?.code.startsWith('herdr_session') ? '/herdr chooses a session' : '/status says why';
    if (reason?.code === 'service_not_running')
      return joinWrapping([red('Clankie is stopped'), '/restart starts it'], width);
    return joinWrapping([red('Clankie is not running'), advice, '/restart'], width);
  }
  if (state !== 'up' || !fleet) return [yellow(state === 'reconnecting' ? 'reconnecting…' : `${state} Clankie…`)];
  const waiting =
    decisions > 0 ? joinWrapping([yellow(`${plural(decisions, 'decision')} for you`), dim('/decisions')], width) : [];
  if (hasRemoteMachines(fleet)) return [...drawMachines(fleet, width), ...waiting];
  if (fleet.reason?.code === 'herdr_missing') return joinWrapping([red('no herdr'), hintFor(fleet.reason)], width);
  if (!fleet.reachable) return joinWrapping([red('cannot reach herdr'), dim('waiting for it to return')], width);
  if (fleet.agents.length === 0)
    return [`no agents${SEPARATOR}${dim('/task add, or start one in `clankie herdr open`')}`, ...waiting];
  return [...drawCounts(fleet, width), ...waiting];
}

function drawMachines(fleet: Fleet, width: number): string[] {
  const agents = fleet.agents.filter(({ stale }) => !stale);
  const unreachable = fleet.machines.filter(({ reachable }) => !reachable);
  const named = unreachable
    .slice(0, MOST_UNREACHABLE)
    .map((each) => `${red(fit(oneLine(each.label), WIDEST_NAME))} ${dim(describeMachine(each))}`);
  const omitted = unreachable.length - MOST_UNREACHABLE;
  const more = omitted > 0 ? [red(`${omitted} more unreachable`)] : [];
  const none =
    unreachable.length > 0 ? 'no agents on reachable machines' : `no agents on ${fleet.machines.length} machines`;
  const counts = agents.length > 0 ? drawCounts({ ...fleet, agents }, width) : [none];
  return [...counts, ...joinWrapping([...named, ...more], width)];
}

export const nameOf = ({ name, pane_id }: Agent): string => oneLine(name ?? pane_id);

function drawCounts(fleet: Fleet, width: number): string[] {
  const needing = fleet.agents.filter(needsOwner);
  let best = joinWrapping(countWithNames(fleet, []), width);
  const mostLines = Math.max(best.length, width < NARROW ? 2 : 1);
  for (let count = 1; count <= needing.length; count++) {
    const lines = joinWrapping(countWithNames(fleet, needing.slice(0, count)), width);
    // The first name is shown even if it adds a line.
    if (count > 1 && (lines.length > Math.max(mostLines, best.length) || maxWidth(lines) > width)) break;
    best = lines;
  }
  return best;
}

function countWithNames(fleet: Fleet, named: Agent[]): string[] {
  return countByState(fleet.agents).map(([state, count]) => {
    const names = named
      .filter((agent) => stateOf(agent) === state)
      .map((agent) => `${fit(nameOf(agent), WIDEST_NAME)}${formatMachineSuffix(fleet, agent)}`);
    const label = statusStyles[state](`${count} ${oneLine(state)}`);
    if (names.length === 0) return label;
    return `${bold(label)} ${names.join(', ')}${count > names.length ? dim(` +${count - names.length}`) : ''}`;
  });
}
