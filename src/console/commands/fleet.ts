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
    run: async ({ client, chat, places }) => chat.note(fleetReport(await client.call('fleet', {}), places.home)),
  },
  {
    name: 'peek',
    usage: '[TARGET]',
    summary: "Show an agent's screen",
    suggest: suggestAgents,
    async run(context, named) {
      const target = named || (await pickAgent(context, 'Whose screen?'));
      if (target) context.chat.note(peekReport(await context.client.call('peek', { target })));
    },
  },
];

export async function suggestAgents({ connection }: ConsoleContext): Promise<Suggestion[]> {
  return connection.fleet ? listTargets(connection.fleet) : [];
}

/** Returns the ref of the picked agent. With no agents, shows the fleet's report instead. */
export async function pickAgent({ client, chat, dialogs, places }: ConsoleContext, title: string) {
  const fleet = await dialogs.wait('Listing the agents', () => client.call('fleet', {}));
  if (!fleet) return undefined;
  const choices = listTargets(fleet).map(({ ref, value, detail }) => ({ value: ref, label: value, detail }));
  if ((fleet.reachable || hasRemoteMachines(fleet)) && choices.length > 0) return dialogs.pick({ title, choices });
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
