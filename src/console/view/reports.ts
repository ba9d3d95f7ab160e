import {
  describeMachine,
  formatMachineSuffix,
  hasRemoteMachines,
  listUnreachable,
} from '../../client/describe-fleet.ts';
import type { Decision, Fleet, Output } from '../../client/types.ts';
import { stateOf } from '../../core/agent-states.ts';
import { limits } from '../../core/limits.ts';
import { shortenHome } from '../../core/places.ts';
import { clipStart, escapeControls, nameWithMachine, oneLine, plural } from '../../core/text.ts';
import { nameOf } from './fleet-strip.ts';
import { alignColumns, type Drawing, drawQuoted, fit, SEPARATOR, wrapAfter } from './lines.ts';
import { failureNote } from './notes.ts';
import { bold, dim, red, statusStyles } from './theme.ts';

const MOST_AGENTS = limits.consoleAgents;
const ROOM_FOR_DETAILS = 76;

export function fleetReport(fleet: Fleet, home: string): Drawing {
  const { reason, session, as_of, agents } = fleet;
  const isWide = hasRemoteMachines(fleet);
  const omitted = agents.length - MOST_AGENTS;
  const scope = isWide ? `on ${fleet.machines.length} machines` : `in session ${oneLine(session ?? '')}`;
  const heading =
    reason && !isWide ? `As last seen, at ${oneLine(as_of ?? '')}` : `${plural(agents.length, 'agent')} ${scope}`;
  const rows = agents.slice(0, MOST_AGENTS).map((agent) => {
    const status = stateOf(agent);
    const folder = agent.machine === 'local' ? shortenHome(agent.cwd ?? '', home) : (agent.cwd ?? '');
    return {
      main: [
        isWide && agent.stale ? dim(`was ${status}`) : statusStyles[status](oneLine(status)),
        `${fit(nameOf(agent), 24)}${formatMachineSuffix(fleet, agent)}`,
      ],
      details: [agent.kind ?? '', agent.pane_id, clipStart(folder, 28)].map((text) => dim(oneLine(text))),
      title: oneLine(agent.title ?? ''),
    };
  });
  const unreachable = listUnreachable(fleet).map(
    (each) => `${red(`${oneLine(each.label)}: ${describeMachine(each)}.`)} ${dim(oneLine(each.reason?.message ?? ''))}`,
  );
  return (width) => [
    ...(reason ? failureNote(reason)(width) : []),
    ...(reason && rows.length === 0 ? [] : wrapAfter('  ', bold(heading), width)),
    ...alignColumns(
      rows.map(({ main, details, title }) => [...main, ...(width < ROOM_FOR_DETAILS ? [] : details), title]),
    ),
    ...(omitted > 0 ? wrapAfter('  ', dim(`and ${omitted} more: \`clankie fleet\` lists them all.`), width) : []),
    ...unreachable.flatMap((line) => wrapAfter('  ', line, width)),
  ];
}

export function peekReport({ ref, name, text, truncated, ...agent }: Output<'peek'>): Drawing {
  const status = stateOf(agent);
  const heading = [bold(oneLine(nameWithMachine(name, ref))), statusStyles[status](oneLine(status))].join(SEPARATOR);
  const screen = escapeControls(text).replace(/^\n+/, '') || dim('The screen is empty.');
  // Agents draw full-width rules, which would fill a narrow screen if wrapped.
  const shortenRules = (width: number) => screen.replace(/^[─━═]+$/gm, (rule) => rule.slice(0, Math.max(width - 4, 1)));
  return (width) => [`  ${heading}${truncated ? dim(' · cut') : ''}`, ...drawQuoted(shortenRules(width), width)];
}

export function decisionReport({ name, ref, question, detail }: Decision): Drawing {
  return (width) => [
    ...wrapAfter('  ', `${bold(oneLine(nameWithMachine(name, ref)))}${SEPARATOR}${oneLine(question)}`, width),
    ...(detail ? drawQuoted(escapeControls(detail), width) : []),
  ];
}
