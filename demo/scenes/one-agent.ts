import type { Output } from '../../src/client/types.ts';
import { describeScreen } from '../screen.ts';
import { say, tool } from '../script.ts';
import type { Scene } from './scene.ts';

export const oneAgent: Scene<Output<'peek'>> = {
  question: 'what is api-docs doing?',

  answer({ said, census, results: [peek] }) {
    const agent = census.agents.find(({ name }) => said.toLowerCase().includes(name));
    if (!agent) return undefined;
    if (!peek) return say(`I will look at ${agent.name}.`, tool('peek', { target: agent.name }));
    return say(`**${agent.name}** is ${agent.status}, and ${describeScreen(peek)}`);
  },
};
