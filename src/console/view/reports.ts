import {
  describeMachine,
  formatMachineSuffix,
  hasRemoteMachines,
  listUnreachable,
} from '../../client/describe-fleet.ts';
import { describeBudget, tabulateUsage } from '../../client/describe-usage.ts';
import type { Decision, Fleet, Output, ServiceStatus } from '../../client/types.ts';
import type { DoctorCheck } from '../../control/doctor/finding.ts';
import { stateOf } from '../../core/agent-states.ts';
import { build } from '../../core/build.ts';
import type { Failure } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { shortenHome } from '../../core/places.ts';
import { clipStart, escapeControls, nameWithMachine, oneLine, plural } from '../../core/text.ts';
import { nameOf } from './fleet-strip.ts';
import { findSeat } from './footer.ts';
import { alignColumns, type Drawing, drawQuoted, drawSection, fit, SEPARATOR, wrapAfter } from './lines.ts';
import { failureNote, hintFor } from './notes.ts';
import { bold, dim, green, red, statusStyles, yellow } from './theme.ts';

const CHECK_MARKS = { ok: green('✓'), warn: yellow('!'), fail: red('✗') };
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
    const state = isWide && agent.stale ? dim(`was ${status}`) : statusStyles[status](oneLine(status));
    return {
      main: [state, `${fit(nameOf(agent), 24)}${formatMachineSuffix(fleet, agent)}`],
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

export function statusReport(status: ServiceStatus, workingDirectory: string): Drawing {
  const { reason, version, pid, supervisor, url, model, herdr, changed_settings, settings_error } = status;
  const { active, configured } = herdr;
  const explain = (failure: Failure) =>
    `${red(escapeControls(failure.message))}\n${dim(escapeControls(hintFor(failure)))}`;
  const running = oneLine(`running ${version}, pid ${pid}${supervisor ? `, under ${supervisor}` : ''}, at ${url}`);
  const session = active ? `session ${active.session}` : `set to ${configured.session}`;
  const runtime = !active || active.session === configured.session ? ` (${configured.runtime})` : '';
  const agents = herdr.agents === null ? '' : `, ${plural(herdr.agents, 'agent')}`;
  const rows: [string, string][] = [
    ['service', reason ? `not running\n${explain(reason)}` : running],
    ['herdr', herdr.reason ? explain(herdr.reason) : oneLine(`${session}${runtime}${agents}`)],
    ['seat', oneLine(findSeat(status) ?? 'none: this is no pane of the bound session')],
    ['model', oneLine(model ?? 'none')],
    ['workdir', oneLine(workingDirectory)],
  ];
  if (version !== build.version) rows.push(['console', yellow(`${build.version}. /restart moves the service to it.`)]);
  if (settings_error && !reason) rows.push(['settings', explain(settings_error)]);
  if (changed_settings.length > 0)
    rows.push(['settings', yellow(`/restart applies ${oneLine(changed_settings.join(', '))}.`)]);
  const styled = rows.map(([term, meaning]): [string, string] => [dim(term), meaning]);
  return (width) => drawSection('Status', styled, width);
}

export function doctorReport(checks: DoctorCheck[]): Drawing {
  const rows = checks.map(({ name, level, message, fix }): [string, string] => [
    `${CHECK_MARKS[level]} ${name}`,
    `${escapeControls(message)}${fix ? `\n${dim(escapeControls(fix))}` : ''}`,
  ]);
  return (width) => drawSection('Doctor', rows, width);
}

export function usageReport(usage: Output<'usage'>): Drawing {
  const tables = tabulateUsage(usage).flatMap(({ rows, more }) => [
    ...alignColumns(rows).map((line, at) => (at === 0 ? dim(line) : line)),
    ...(more > 0 ? [dim(`  and ${more} more, with \`clankie usage --json\``)] : []),
    '',
  ]);
  return (width) => [...tables, ...wrapAfter('  ', describeBudget(usage), width)];
}
