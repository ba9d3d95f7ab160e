import type { Output } from '../../src/client/types.ts';
import { say, tool } from '../script.ts';
import type { Scene } from './scene.ts';

export const everyone: Scene<Output<'fleet'>> = {
  question: 'list everyone',

  answer({ said, census, results: [fleet] }) {
    if (!/\b(list|every\w+|fleet|all|agents|status|doing)\b/i.test(said)) return undefined;
    if (!fleet) return say('I will get the whole list.', tool('fleet'));
    if (fleet.error) return say(fleet.error.message);
    const rows = fleet.agents.map(
      ({ name, status, pane_id, cwd }) => `| ${name} | ${status} | ${pane_id} | ${cwd?.split('/').at(-1)} |`,
    );
    return say([`${census.summary}\n`, '| Agent | Status | Pane | Folder |', '|---|---|---|---|', ...rows].join('\n'));
  },

  async play({ narrate, type }) {
    narrate('You left some agents at work on a shop, and have just come back.');
    await type('fleet');
  },
};
