import { randomInt } from 'node:crypto';
import * as z from 'zod';
import { ClankieError, messageOf } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { oneLine } from '../core/text.ts';
import { pollUntil } from '../core/waiting.ts';
import { type HerdrTransport, inspectPane, readPane } from '../herdr/transport.ts';

const BACKSPACE = '\x7f';

type ShellPane = { id: string; terminalId: string };

/** Types into a pane only if it is still that terminal and an idle shell, and says whether it did. */
export type TypeIntoShell = (transport: HerdrTransport, pane: ShellPane, text: string) => Promise<boolean>;

export const markerResultSchema = z.object({
  typed_through: z.string(),
  read_through: z.string(),
  marker: z.string(),
  seen: z.boolean(),
});

const notIdle = (id: string, transport: HerdrTransport) =>
  new ClankieError('pane_not_idle', `Pane ${oneLine(id, 40)} on ${transport.name} is not an idle shell.`);

export async function requireIdleShell(transport: HerdrTransport, id: string) {
  const found = await inspectPane(transport, id);
  if (!found) {
    const hint = 'Run `herdr pane list` there for the ids.';
    throw new ClankieError('not_found', `${transport.name} has no pane "${oneLine(id, 40)}".`, { hint });
  }
  if (!found.isIdleShell) throw notIdle(id, transport);
  return { id, terminalId: found.details.terminal_id };
}

/**
 * Types a marker through one transport, looks for it through the other, and erases it. Enter is never pressed, so a
 * line that the owner has half typed is neither run nor lost. The marker is digits, which do nothing in vi's command
 * mode.
 */
export async function sendMarker(from: HerdrTransport, to: HerdrTransport, id: string, typeIntoShell: TypeIntoShell) {
  const pane = await requireIdleShell(from, id);
  const marker = String(randomInt(10 ** 13, 10 ** 14));
  const shows = async (transport: HerdrTransport) =>
    (await readPane(transport, id)).replace(/\s/g, '').includes(marker);
  const mayRemain = (error: unknown) => {
    const message = `${messageOf(error)} The marker ${marker} may be left at the prompt of ${id} on ${from.name}.`;
    throw new ClankieError('delivery_unknown', message, { hint: 'Rub it out by hand. Nothing has been run.' });
  };
  if (!(await typeIntoShell(from, pane, marker).catch(mayRemain))) throw notIdle(id, from);
  try {
    if (!(await pollUntil(() => shows(from), { timeoutMs: limits.evidenceSeconds * 1000 })))
      throw new ClankieError('pane_not_idle', `The shell in ${id} does not show what is typed.`);
    return { typed_through: from.name, read_through: to.name, marker, seen: await shows(to) };
  } finally {
    await typeIntoShell(from, pane, BACKSPACE.repeat(marker.length)).catch(mayRemain);
  }
}
