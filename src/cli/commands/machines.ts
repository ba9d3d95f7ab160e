import { oneLine } from '../../core/text.ts';
import { defineCommands } from '../command.ts';
import { headedTable, showRows } from '../output.ts';

const VERDICTS = { true: 'reach the same session', false: 'reach different sessions', null: 'cannot be compared' };

export const machineCommands = defineCommands({
  'machine add LABEL --ssh TARGET [--session NAME]': {
    summary: 'Add the herdr session of another computer to the fleet. TARGET is a host as you give it to ssh.',
    async run({ words: [label], option, client, out }) {
      const target = option('ssh') as string;
      const added = await client.call('machine.add', { label, target, session: option('session') });
      const { id, session, state, fault } = added;
      out.result(added, () =>
        state === 'up'
          ? `Added ${id}: session "${session}" on ${target} is in the fleet.`
          : `Added ${id}, but it cannot be reached yet. Clankie keeps trying.`,
      );
      if (fault) out.advise(`${fault.message}\n${fault.hint}`);
    },
  },
  'machine list': {
    summary: "List the machines, herdr's saved ones too, and the state of each link.",
    async run({ client, out }) {
      const list = await client.call('machine.list', {});
      const rows = list.machines.map(({ id, label, target, session, origin, state, fault }) => {
        const link = fault ? `${state}: ${fault.message}` : state;
        return [id, label, target, session, origin, link];
      });
      const none = 'None. Run `clankie machine add LABEL --ssh TARGET`.';
      out.result(list, () => showRows(['ID', 'LABEL', 'TARGET', 'SESSION', 'FROM', 'LINK'], rows, none));
    },
  },
  'machine retry MACHINE': {
    summary: 'Try a machine that is down now. Exits 1 if it is still down.',
    async run({ words: [machine], client, out }) {
      const tried = await client.call('machine.retry', { machine });
      const { id, state, fault } = tried;
      out.result(tried, () => (fault ? `${fault.message}\n${fault.hint}` : `${id} is ${state}.`));
      return state === 'up' ? 0 : 1;
    },
  },
  'machine verify A B [--marker PANE]': {
    summary:
      'Say whether two paths reach one herdr session. Each is a machine, edge/DEVICE or local. PANE must be an idle shell.',
    async run({ words: [a, b], option, client, out }) {
      const pane_id = option('marker');
      const found = await (pane_id === undefined
        ? client.call('machine.verify', { a, b })
        : client.call('machine.mark', { a, b, pane_id }));
      const verdict = VERDICTS[`${found.same}`];
      const rows = found.panes.flatMap((pane) =>
        (['a', 'b'] as const).map((side) => {
          const { shell_pid, foreground_group, executable, cwd } = pane[side] ?? {};
          const cells = [pane.pane_id, found[side], shell_pid, foreground_group, executable, cwd];
          return cells.map((cell) => oneLine(String(cell ?? '-'), 60));
        }),
      );
      const heads = ['PANE', 'THROUGH', 'SHELL', 'FOREGROUND', 'EXECUTABLE', 'CWD'];
      const evidence = rows.length > 0 ? `\n\n${headedTable([heads, ...rows])}` : '';
      out.result(found, () => `${found.a} and ${found.b} ${verdict}. ${oneLine(found.reason)}${evidence}`);
    },
  },
  'machine remove MACHINE': {
    summary: 'Take a machine out of the fleet. Its agents and worktrees are left as they are.',
    async run({ words: [machine], client, out }) {
      out.result(await client.call('machine.remove', { machine }), ({ id }) => `Removed ${id}.`);
    },
  },
});
