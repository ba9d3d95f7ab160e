import { randomInt } from 'node:crypto';
import * as z from 'zod';
import { ClankieError, messageOf } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { oneLine } from '../core/text.ts';
import { pollUntil } from '../core/waiting.ts';
import { type HerdrTransport, inspectPane, readPane } from '../herdr/transport.ts';

const BACKSPACE = '\x7f';

/** Types into a pane only if it is still that terminal and an idle shell, and says whether it did. */
export type TypeIntoShell = (
  path: HerdrTransport,
  pane: { id: string; terminalId: string },
  text: string,
) => Promise<boolean>;

export const markerResultSchema = z.object({
  typed_through: z.string(),
  read_through: z.string(),
  marker: z.string(),
  seen: z.boolean(),
});

const notIdle = (id: string, path: HerdrTransport) =>
  new ClankieError('pane_not_idle', `Pane ${oneLine(id, 40)} on ${path.name} is not an idle shell.`);

export async function requireIdleShell(path: HerdrTransport, id: string): Promise<{ id: string; terminalId: string }> {
  const found = await inspectPane(path, id);
  if (!found) {
    const hint = 'Run `herdr pane list` there for the ids.';
    throw new ClankieError('not_found', `${path.name} has no pane "${oneLine(id, 40)}".`, { hint });
  }
  if (!found.isIdleShell) throw notIdle(id, path);
  return { id, terminalId: found.facts.terminal_id };
}

/**
 * Types a marker through one path, looks for it through the other, and rubs it out. Enter is never pressed, so a line
 * that the owner has half typed is neither run nor lost. It is digits, which do nothing in vi's command mode either.
 */
export async function sendMarker(from: HerdrTransport, to: HerdrTransport, id: string, type: TypeIntoShell) {
  const pane = await requireIdleShell(from, id);
  const marker = String(randomInt(10 ** 13, 10 ** 14));
  const shows = async (path: HerdrTransport) => (await readPane(path, id)).replace(/\s/g, '').includes(marker);
  const mayRemain = (error: unknown) => {
    const message = `${messageOf(error)} The marker ${marker} may be left at the prompt of ${id} on ${from.name}.`;
    throw new ClankieError('delivery_unknown', message, { hint: 'Rub it out by hand. Nothing has been run.' });
  };
  if (!(await type(from, pane, marker).catch(mayRemain))) throw notIdle(id, from);
  try {
    if (!(await pollUntil(() => shows(from), { timeoutMs: limits.evidenceSeconds * 1000 })))
      throw new ClankieError('pane_not_idle', `The shell in ${id} does not show what is typed.`);
    return { typed_through: from.name, read_through: to.name, marker, seen: await shows(to) };
  } finally {
    await type(from, pane, BACKSPACE.repeat(marker.length)).catch(mayRemain);
  }
}
