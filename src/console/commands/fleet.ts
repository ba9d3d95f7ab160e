import { hasRemoteMachines } from '../../client/describe-fleet.ts';
import type { Fleet } from '../../client/types.ts';
import { stateOf } from '../../core/agent-states.ts';
import type { ConsoleContext } from '../context.ts';
import type { Suggestion } from '../input/completion.ts';
import { fleetReport, peekReport } from '../view/reports.ts';
import type { SlashCommand } from './command.ts';

export const fleetCommands: SlashCommand[] = [
  {
    name: 'fleet',
    summary: 'List the agents, those who need you first',
    async run({ connection, chat, places }) {
      chat.note(fleetReport(await connection.client.call('fleet', {}), places.home));
    },
  },
  {
    name: 'peek',
    usage: '[TARGET]',
    summary: "Show an agent's screen",
    suggest: suggestAgents,
    async run(desk, named) {
      const target = named || (await pickAgent(desk, 'Whose screen?'));
      if (target) desk.chat.note(peekReport(await desk.connection.client.call('peek', { target })));
    },
  },
];

export async function suggestAgents({ connection }: ConsoleContext): Promise<Suggestion[]> {
  return connection.fleet ? listTargets(connection.fleet) : [];
}

/** Gives the ref of the agent that the owner picks. With nobody to pick, it shows why. */
export async function pickAgent({ connection, chat, dialogs, places }: ConsoleContext, title: string) {
  const fleet = await dialogs.wait('Listing the agents', () => connection.client.call('fleet', {}));
  if (!fleet) return undefined;
  if ((fleet.reachable || hasRemoteMachines(fleet)) && fleet.agents.length > 0) {
    return dialogs.pick({
      title,
      choices: listTargets(fleet).map(({ ref, value, detail }) => ({ value: ref, label: value, detail })),
    });
  }
  chat.note(fleetReport(fleet, places.home));
  return undefined;
}

function listTargets(fleet: Fleet): (Suggestion & { ref: string })[] {
  const { agents } = fleet;
  const namesakes = Map.groupBy(agents, ({ name }) => name);
  return agents.map(({ ref, name, pane_id, status, task, stale, title }) => ({
    ref,
    value:
      name === null && !hasRemoteMachines(fleet) ? pane_id : name && namesakes.get(name)?.length === 1 ? name : ref,
    detail: [`${stale ? 'was ' : ''}${stateOf({ status, task })}`, title].filter(Boolean).join(' · '),
  }));
}
