import * as z from 'zod';
import { type HerdrMethod, ifMissing, parseReply } from './replies.ts';
import { request } from './socket.ts';

/** Anything that can call a herdr session. `call` throws as `request` does. */
export type HerdrTransport = { name: string; call(method: string, params: object): Promise<unknown> };

export const socketTransport = (name: string, socket: string): HerdrTransport => ({
  name,
  call: (method, params) => request(socket, method, params),
});

/** What distinguishes two panes with the same id. The last three fields describe the foreground process. */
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

export async function listPaneIds(transport: HerdrTransport): Promise<string[]> {
  return (await call(transport, 'pane.list', {})).panes.map(({ pane_id }) => pane_id);
}

/** Undefined if there is no such pane. An idle shell has no agent, no foreground job and no script. */
export async function inspectPane(transport: HerdrTransport, pane_id: string) {
  const replies = await Promise.all([
    call(transport, 'pane.get', { pane_id }),
    call(transport, 'pane.process_info', { pane_id }),
  ]).catch(ifMissing('pane_not_found'));
  // herdr also accepts an old id, or a position.
  if (replies?.[0].pane.pane_id !== pane_id) return undefined;
  const [{ pane }, { process_info }] = replies;
  const { shell_pid = null, foreground_process_group_id: group = null, foreground_processes: all } = process_info;
  const front = all.find(({ pid }) => pid === group) ?? all[0];
  const details: PaneDetails = {
    terminal_id: pane.terminal_id,
    shell_pid,
    foreground_group: group,
    executable: front?.argv[0] ?? front?.name ?? null,
    cwd: front?.cwd ?? null,
  };
  const isAlone = all.length === 1 && front?.pid === shell_pid;
  const isIdleShell =
    !pane.agent && isAlone && SHELL_NAME.test(front.name) && front.argv.slice(1).every((word) => SHELL_FLAG.test(word));
  return { details, isIdleShell };
}

/** Like `Herdr.readScreen`. */
export async function readPane(transport: HerdrTransport, pane_id: string): Promise<string> {
  return (await call(transport, 'pane.read', { pane_id, source: 'detection' })).read.text;
}

/** Like `Herdr.sendRaw`. */
export async function sendText(transport: HerdrTransport, pane_id: string, text: string): Promise<void> {
  await transport.call('pane.send_text', { pane_id, text });
}

const call = async <M extends HerdrMethod>(transport: HerdrTransport, method: M, params: object) =>
  parseReply(method, await transport.call(method, params));
