import * as z from 'zod';
import { ClankieError } from '../core/errors.ts';

// herdr adds fields and values between releases, so only the ids are required.
const text = z.string().optional().catch(undefined);
const number = z.number().optional().catch(undefined);
const flag = z.boolean().catch(false);
const words = z.array(z.string()).catch([]);
const ignored = z.unknown();

const paneSchema = z.object({
  pane_id: z.string(),
  terminal_id: z.string(),
  workspace_id: text,
  name: text,
  agent: text,
  agent_status: text,
  cwd: text,
  foreground_cwd: text,
  title: text,
  terminal_title_stripped: text,
  state_change_seq: z.number().catch(0),
  focused: flag,
  launch_pending: flag,
  screen_detection_skipped: flag,
  agent_session: z.object({ kind: z.string(), value: z.string() }).optional().catch(undefined),
});

export const layoutSchema = z.object({
  workspaces: z.array(
    z.object({ workspace_id: z.string(), label: text, focused: z.boolean().optional().catch(undefined) }),
  ),
  tabs: z.array(z.object({ tab_id: z.string(), workspace_id: text, label: text })),
  panes: z.array(
    z.object({
      pane_id: z.string(),
      tab_id: text,
      workspace_id: text,
      label: text,
      cwd: text,
      foreground_cwd: text,
      agent: text,
    }),
  ),
});

const paneProcess = z.object({ pid: z.number(), name: z.string().catch(''), argv: words, cwd: text });

const replies = {
  ping: z.object({ version: text, protocol: number }),
  'agent.list': z.object({ agents: z.array(paneSchema) }),
  'workspace.list': z.object({ workspaces: z.array(z.object({ workspace_id: z.string(), label: text })) }),
  'pane.get': z.object({ pane: paneSchema }),
  'agent.get': z.object({ agent: paneSchema }),
  'agent.explain': z.object({ explain: z.object({ state: text, screen_detection_skipped: flag }) }),
  'pane.process_info': z.object({
    process_info: z.object({
      shell_pid: number,
      foreground_process_group_id: number,
      foreground_processes: z.array(paneProcess).catch([]),
    }),
  }),
  'session.snapshot': z.object({ snapshot: layoutSchema }),
  'pane.list': z.object({ panes: z.array(paneSchema) }),
  'workspace.create': z.object({ root_pane: paneSchema }),
  'agent.start': ignored,
  'pane.close': ignored,
  'notification.show': ignored,
  'pane.send_input': ignored,
  'pane.send_text': ignored,
  'agent.prompt': ignored,
  'agent.send_keys': ignored,
  'agent.focus': ignored,
  'pane.read': z.object({ read: z.object({ text: z.string(), truncated: flag }) }),
};

export type WirePane = z.infer<typeof paneSchema>;
export type HerdrMethod = keyof typeof replies;
export type HerdrReply<M extends HerdrMethod> = z.infer<(typeof replies)[M]>;

export function parseReply<M extends HerdrMethod>(method: M, result: unknown): HerdrReply<M> {
  const parsed = replies[method].safeParse(result);
  if (parsed.success) return parsed.data as HerdrReply<M>;
  throw new ClankieError('herdr_failed', `herdr's answer to ${method} has an unknown shape.`);
}

/** For `catch`: turns herdr's refusal with this code into undefined. */
export const ifMissing = (herdrCode: string) => (error: unknown) => {
  if (error instanceof ClankieError && error.details.herdr_code === herdrCode) return undefined;
  throw error;
};
