import type { Output } from '../../src/client/types.ts';
import { say, tool } from '../script.ts';
import type { Scene } from './scene.ts';

export const handOut: Scene<Output<'tell'>> = {
  question: 'tell storefront to count its files',

  answer({ said, census, results: [receipt] }) {
    const [, name, text] = /^tell (\S+) to (.+)/is.exec(said.trim()) ?? [];
    if (!census.agents.some((agent) => agent.name === name)) return undefined;
    if (!receipt) return say(`I will pass that on.`, tool('tell', { target: name, text, wait: true, timeout: 10 }));
    if (receipt.error) return say(receipt.error.message);
    if (receipt.outcome === 'finished')
      return say(`**${name}** has it, by its own ${receipt.evidence}, and answers: ${receipt.answer}`);
    return say(`The prompt for **${name}** is ${receipt.delivery_state} (${receipt.reason ?? receipt.outcome}).`);
  },

  async play({ narrate, type }) {
    narrate('The captain hands out work through the same gate, and gets the real answer back.');
    await type('ask', this.question);
  },
};
