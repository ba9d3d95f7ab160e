import { describeBudget, tabulateUsage } from '../../client/describe-usage.ts';
import type { Output, ServiceStatus } from '../../client/types.ts';
import type { DoctorCheck } from '../../control/doctor/finding.ts';
import { build } from '../../core/build.ts';
import type { Failure } from '../../core/errors.ts';
import { escapeControls, oneLine, plural } from '../../core/text.ts';
import { findSeat } from '../seat.ts';
import { alignColumns, type Drawing, drawDefinitions, wrapAfter } from './lines.ts';
import { hintFor } from './notes.ts';
import { bold, dim, green, red, yellow } from './theme.ts';

const CHECK_MARKS = { ok: green('✓'), warn: yellow('!'), fail: red('✗') };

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
  return (width) => [`  ${bold('Status')}`, ...drawDefinitions(styled, width)];
}

export function doctorReport(checks: DoctorCheck[]): Drawing {
  const rows = checks.map(({ name, level, message, fix }): [string, string] => [
    `${CHECK_MARKS[level]} ${name}`,
    `${escapeControls(message)}${fix ? `\n${dim(escapeControls(fix))}` : ''}`,
  ]);
  return (width) => [`  ${bold('Doctor')}`, ...drawDefinitions(rows, width)];
}

export function usageReport(usage: Output<'usage'>): Drawing {
  const tables = tabulateUsage(usage).flatMap(({ rows, more }) => [
    ...alignColumns(rows).map((line, at) => (at === 0 ? dim(line) : line)),
    ...(more > 0 ? [dim(`  and ${more} more, with \`clankie usage --json\``)] : []),
    '',
  ]);
  return (width) => [...tables, ...wrapAfter('  ', describeBudget(usage), width)];
}
