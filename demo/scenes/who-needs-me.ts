import type { Output } from '../../src/client/types.ts';
import { describeScreen } from '../screen.ts';
import { say, tool } from '../script.ts';
import type { Scene } from './scene.ts';

export const whoNeedsMe: Scene<Output<'peek'>> = {
  question: 'who needs me?',

  answer({ said, census, results }) {
    if (!/\b(needs?|stuck|blocked|waiting|finished|done)\b/i.test(said)) return undefined;
    const isUrgent = ({ status }: { status: string | undefined }) => status === 'blocked' || status === 'done';
    const urgent = census.agents.filter(isUrgent);
    if (urgent.length === 0) return say(`Nobody needs you. ${census.summary}`);
    if (results.length === 0) {
      const peeks = urgent.map(({ name }) => tool('peek', { target: name }));
      return say(`${census.summary} I will look at those that have stopped.`, ...peeks);
    }
    const blocked = urgent.filter(({ status }) => status === 'blocked').map(({ name }) => name);
    const lead = blocked.length > 0 ? `Go to ${blocked.join(' and ')} first.` : 'Nobody is blocked.';
    const details = results.map(
      (peek) => `- ${peek.error ? '**One**' : `**${peek.name ?? 'One'}** (${peek.status})`} ${describeScreen(peek)}`,
    );
    const rest = census.agents.filter((agent) => !isUrgent(agent)).map(({ name, status }) => `${name} is ${status}`);
    return say([lead, details.join('\n'), ...(rest.length > 0 ? [`${rest.join(' and ')}.`] : [])].join('\n\n'));
  },

  async play({ narrate, type }) {
    narrate('The captain gets a census with every message, and reads the screens of the agents that have stopped.');
    await type('ask', this.question);
  },
};
