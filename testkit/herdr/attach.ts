import { quote } from '../quote.ts';
import { startTmux } from '../tmux.ts';
import { until } from '../until.ts';
import type { HerdrSession } from './session.ts';

/** The owner's terminal, as tmux's `window-style`. `silent` is one that does not tell its colours. */
export const TERMINALS = { dark: 'fg=#dddddd,bg=#1e1e1e', light: 'fg=#202020,bg=#fafafa', silent: 'default' };

export type ClientOptions = { terminal?: keyof typeof TERMINALS; columns?: number; rows?: number };

/**
 * Attaches herdr's own client to a session, as an owner does. herdr passes that terminal's colours and size on to
 * the agents, and some draw themselves differently for it. Resolves with the tmux that holds the client, or with
 * undefined on the stand-in, which has no client.
 */
export async function attachClient(
  session: HerdrSession,
  { terminal = 'dark', columns = 160, rows = 50 }: ClientOptions = {},
) {
  const { sandbox, name } = session;
  if (sandbox.herdr.kind !== 'real') return undefined;
  const env = { ...sandbox.env, COLORTERM: 'truecolor' };
  const tmux = await startTmux(sandbox, { env, columns, rows, style: TERMINALS[terminal] });
  await tmux.enter(`${quote(sandbox.herdr.path)} --session=${quote(name)}`);
  await until('the herdr client to draw', async () => /spaces/i.test(await tmux.screen()));
  return tmux;
}
