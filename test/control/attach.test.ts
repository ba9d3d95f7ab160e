import { expect, test } from 'vitest';
import { startTmux, tmuxMissing } from '../../testkit/tmux.ts';
import { createWorld } from '../../testkit/world.ts';

test('herdr open shows the session that Clankie leads, and needs a terminal', async ({ skip }) => {
  skip(Boolean(tmuxMissing), tmuxMissing);
  const { sandbox, herdr, clankie } = await createWorld({ session: 'work', start: false });
  await herdr.addShell({ label: 'orchard' });
  expect((await clankie.failure(['herdr', 'open'])).message).toBe('herdr needs a terminal.');
  const tmux = await startTmux(sandbox);
  await tmux.enter('clankie herdr open');
  await tmux.see(sandbox.herdr.kind === 'real' ? 'orchard' : 'It would attach to work');
});
