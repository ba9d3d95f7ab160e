import { describeMachine, formatMachineSuffix, hasRemoteMachines } from '../../client/describe-fleet.ts';
import type { Agent, Fleet } from '../../client/types.ts';
import { countByState, needsOwner, stateOf } from '../../core/agent-states.ts';
import { oneLine, plural } from '../../core/text.ts';
import type { ServiceConnection } from '../connection.ts';
import { fit, joinWrapping, maxWidth, SEPARATOR } from './lines.ts';
import { hintFor } from './notes.ts';
import { bold, dim, red, statusStyles, yellow } from './theme.ts';

const WIDEST_NAME = 24;
const MOST_AWAY = 3;
const NARROW = 70;

/** The fleet at a glance or, when that is not known, why not. It never shows counts that may be stale. */
export function drawFleetStrip(
  { state, reason, fleet, decisions }: Pick<ServiceConnection, 'state' | 'reason' | 'fleet' | 'decisions'>,
  width: number,
) {
  if (state === 'down') {
    const isStopped = reason?.code === 'service_not_running';
    const advice = reason?.code.startsWith('herdr_session') ? '/herdr chooses a session' : '/status says why';
    return joinWrapping(
      isStopped
        ? [red('Clankie is stopped'), '/restart starts it']
        : [red('Clankie is not running'), advice, '/restart'],
      width,
    );
  }
  if (state !== 'up' || !fleet) return [yellow(state === 'reconnecting' ? 'reconnecting…' : `${state} Clankie…`)];
  const waiting =
    decisions > 0 ? joinWrapping([yellow(`${plural(decisions, 'decision')} for you`), dim('/decisions')], width) : [];
  if (hasRemoteMachines(fleet)) return [...drawMachines(fleet, width), ...waiting];
  if (fleet.reason?.code === 'herdr_missing')
    return joinWrapping([red('no herdr'), hintFor({ code: 'herdr_missing', hint: '' })], width);
  if (!fleet.reachable) return joinWrapping([red('cannot reach herdr'), dim('waiting for it to return')], width);
  if (fleet.agents.length === 0)
    return [`no agents${SEPARATOR}${dim('/task add, or start one in `clankie herdr open`')}`, ...waiting];
  return [...drawCounts(fleet, width), ...waiting];
}

function drawMachines(fleet: Fleet, width: number): string[] {
  const agents = fleet.agents.filter(({ stale }) => !stale);
  const away = fleet.machines.filter(({ reachable }) => !reachable);
  const named = away
    .slice(0, MOST_AWAY)
    .map((each) => `${red(fit(oneLine(each.label), WIDEST_NAME))} ${dim(describeMachine(each))}`);
  const more = away.length > MOST_AWAY ? [red(`${away.length - MOST_AWAY} more unreachable`)] : [];
  const none = away.length > 0 ? 'no agents in sight' : `no agents on ${fleet.machines.length} machines`;
  return [
    ...(agents.length > 0 ? drawCounts({ ...fleet, agents }, width) : [none]),
    ...(away.length > 0 ? joinWrapping([...named, ...more], width) : []),
  ];
}

export const nameOf = ({ name, pane_id }: Agent): string => oneLine(name ?? pane_id);

function drawCounts(fleet: Fleet, width: number): string[] {
  const needing = fleet.agents.filter(needsOwner);
  let best = joinWrapping(countWithNames(fleet, []), width);
  const mostLines = Math.max(best.length, width < NARROW ? 2 : 1);
  for (let count = 1; count <= needing.length; count++) {
    const lines = joinWrapping(countWithNames(fleet, needing.slice(0, count)), width);
    // The first name is worth a line of its own.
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
    const tally = (statusStyles[state] ?? dim)(`${count} ${oneLine(state)}`);
    if (names.length === 0) return tally;
    return `${bold(tally)} ${names.join(', ')}${count > names.length ? dim(` +${count - names.length}`) : ''}`;
  });
}
