import * as z from 'zod';
import { ClankieError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { parseResult, request } from './socket.ts';

/** A way to a herdr session: anything that can make a call there. It throws as `request` does. */
export type HerdrTransport = { name: string; call(method: string, params: object): Promise<unknown> };

export const socketTransport = (name: string, socket: string): HerdrTransport => ({
  name,
  call: (method, params) => request(socket, method, params, limits.herdrCallSeconds),
});

/** What tells a pane from another with the same id. The last three are of whatever is in the foreground. */
export const paneDetailsSchema = z.object({
  terminal_id: z.string(),
  shell_pid: z.number().nullable(),
  foreground_group: z.number().nullable(),
  executable: z.string().nullable(),
  cwd: z.string().nullable(),
});

export type PaneDetails = z.infer<typeof paneDetailsSchema>;

export const SHELL_NAME = /^-?(sh|ash|bash|dash|zsh|ksh|mksh|fish|csh|tcsh|nu|elvish|xonsh|pwsh)$/;
const SHELL_FLAG = /^(-[il]+|--(login|interactive|norc|noprofile))$/;

const pane = z.object({ pane_id: z.string(), terminal_id: z.string(), agent: z.string().nullish() });
const running = z.object({
  pid: z.number(),
  name: z.string().catch(''),
  argv: z.array(z.string()).catch([]),
  cwd: z.string().nullish(),
});
const processInfo = z.object({
  shell_pid: z.number().nullish(),
  foreground_process_group_id: z.number().nullish(),
  foreground_processes: z.array(running).catch([]),
});

export async function listPaneIds(path: HerdrTransport): Promise<string[]> {
  return (await ask(path, 'pane.list', {}, z.object({ panes: z.array(pane) }))).panes.map(({ pane_id }) => pane_id);
}

/** Undefined if there is no such pane. An idle shell has no agent, no job in front and no script. */
export async function inspectPane(path: HerdrTransport, pane_id: string) {
  try {
    const [{ pane: found }, { process_info: info }] = await Promise.all([
      ask(path, 'pane.get', { pane_id }, z.object({ pane })),
      ask(path, 'pane.process_info', { pane_id }, z.object({ process_info: processInfo })),
    ]);
    // herdr also takes an old id, or a position.
    if (found.pane_id !== pane_id) return undefined;
    const { shell_pid = null, foreground_process_group_id: group = null, foreground_processes: all } = info;
    const front = all.find(({ pid }) => pid === group) ?? all[0];
    const facts: PaneDetails = {
      terminal_id: found.terminal_id,
      shell_pid,
      foreground_group: group,
      executable: front?.argv[0] ?? front?.name ?? null,
      cwd: front?.cwd ?? null,
    };
    const isAlone = all.length === 1 && front?.pid === shell_pid;
    const isIdleShell =
      !found.agent &&
      isAlone &&
      SHELL_NAME.test(front.name) &&
      front.argv.slice(1).every((word) => SHELL_FLAG.test(word));
    return { facts, isIdleShell };
  } catch (error) {
    if (error instanceof ClankieError && error.details.herdr_code === 'pane_not_found') return undefined;
    throw error;
  }
}

/** The bottom of the screen. This read never scrolls it. */
export async function readPane(path: HerdrTransport, pane_id: string): Promise<string> {
  const reply = z.object({ read: z.object({ text: z.string() }) });
  return (await ask(path, 'pane.read', { pane_id, source: 'detection' }, reply)).read.text;
}

/** Bytes as they are. herdr does not check who is listening. */
export async function sendText(path: HerdrTransport, pane_id: string, text: string): Promise<void> {
  await path.call('pane.send_text', { pane_id, text });
}

async function ask<Reply>(
  path: HerdrTransport,
  method: string,
  params: object,
  schema: z.ZodType<Reply>,
): Promise<Reply> {
  return parseResult(method, schema, await path.call(method, params));
}
