import { present } from '../../testkit/present.ts';
import type { Scene } from './scene.ts';

export const approval: Scene = {
  question: '/decisions',

  async play({ narrate, type, clankie, untilSeen }) {
    narrate('A prompt typed at that dialog would approve the command. Clankie holds it, and says why.');
    await type('tell', 'migrations', 'Then read the migration back to me.');
    narrate('The dialog is a decision. You answer it from here, and the prompt follows by itself.');
    await type('decisions');
    const { id } = present((await clankie.client.call('decisions', {})).decisions[0], 'decision');
    await type('answer', id, 'Yes');
    const held = (await clankie.json<{ receipts: { id: string; operation: string }[] }>(['receipts'])).receipts.find(
      ({ operation }) => operation === 'tell',
    );
    await type('receipts', present(held, 'held prompt').id, '--wait');
    await untilSeen('migrations', 'done');
    await type('ask', 'who needs me now?');
  },
};
