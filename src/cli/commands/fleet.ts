import { describeMachine, hasRemoteMachines } from '../../client/describe-fleet.ts';
import { watchAcrossRestarts } from '../../client/restarts.ts';
import type { Fleet, MachineState } from '../../client/types.ts';
import { type AgentState, describeCounts, stateOf } from '../../core/agent-states.ts';
import { shortenHome } from '../../core/places.ts';
import { clipStart, escapeControls, oneLine, plural } from '../../core/text.ts';
import { defineCommands } from '../command.ts';
import { type Colour, paint, table } from '../output.ts';

const COLOURS: Partial<Record<AgentState, Colour>> = {
  blocked: 'red',
  failed: 'red',
  verified: 'green',
  finished: 'green',
  done: 'green',
  checking: 'cyan',
  working: 'cyan',
};

const HOW_TO_BEGIN = 'Start one in herdr, which `clankie herdr open` opens, or run `clankie task add BRIEF`.';

export const fleetCommands = defineCommands({
  'fleet [--watch]': {
    summary: 'List the agents, those who need you first.',
    async run({ flag, client, out, places }) {
      if (!flag('watch')) {
        const fleet = await client.call('fleet', {});
        return out.result(fleet, () => showFleet(fleet, places.home));
      }
      const [clear, gap] = process.stdout.isTTY ? ['\x1b[H\x1b[2J', ''] : ['', '\n'];
      for await (const fleet of watchAcrossRestarts(() => client.watch('fleet.watch', {}))) {
        out.result(fleet, () => `${clear}${showFleet(fleet, places.home)}${gap}`);
      }
    },
  },
  'peek TARGET [--lines N]': {
    summary: "Print an agent's screen. --lines reads its scrollback too.",
    async run({ words: [target], number, client, out }) {
      out.result(await client.call('peek', { target, lines: number('lines') }), ({ text }) => text);
    },
  },
});

function showFleet(fleet: Fleet, home: string): string {
  const { reason, session, as_of, machines, agents } = fleet;
  const isWide = hasRemoteMachines(fleet);
  const scope = isWide ? `on ${machines.length} machines` : `in herdr session "${session}"`;
  const summary = `${plural(agents.length, 'agent')} ${scope}${agents.length > 0 ? `: ${describeCounts(agents)}` : ''}.`;
  const rows = agents.map(({ status, task, stale, name, kind, ref, pane_id, machine, cwd, title, question }) => [
    `${stale && isWide ? 'was ' : ''}${stateOf({ status, task })}`,
    name ?? '-',
    kind ?? '-',
    oneLine(isWide ? ref : pane_id),
    clipStart(oneLine(machine === 'local' ? shortenHome(cwd ?? '-', home) : (cwd ?? '-')), 40),
    oneLine(question ?? title ?? '', 60),
  ]);
  const headings = ['STATUS', 'NAME', 'KIND', isWide ? 'REF' : 'PANE', 'FOLDER', 'TITLE'];
  const listing = table([headings, ...rows], (cell, row, column) => {
    const agent = agents[row - 1];
    if (!agent || (agent.stale && isWide)) return paint('dim', cell);
    return column === 0 ? paint(COLOURS[stateOf(agent)] ?? 'dim', cell) : cell;
  });
  if (isWide) return [summary, ...(agents.length > 0 ? [listing] : []), '', showMachines(machines)].join('\n');
  if (!reason) return agents.length > 0 ? `${summary}\n${listing}` : `${summary}\n${HOW_TO_BEGIN}`;
  const trouble = `${paint('red', escapeControls(reason.message))}\n${escapeControls(reason.hint)}`;
  return agents.length > 0 ? `${trouble}\n\nAs last seen, at ${as_of}:\n${listing}` : trouble;
}

function showMachines(machines: MachineState[]): string {
  const rows = machines.map((machine) => [
    oneLine(machine.label),
    describeMachine(machine),
    oneLine(machine.reason?.message ?? '', 200),
  ]);
  return table([['MACHINE', 'STATE', ''], ...rows], (cell, row, column) => {
    if (row === 0) return paint('dim', cell);
    return column === 1 && machines[row - 1]?.reason ? paint('red', cell) : cell;
  });
}
