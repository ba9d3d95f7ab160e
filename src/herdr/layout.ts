import * as z from 'zod';
import { limits } from '../core/limits.ts';
import type { Herdr } from './client.ts';
import { parseResult, request, subscribe } from './socket.ts';

const id = z.string();
const text = z.string().optional().catch(undefined);

export const layoutSchema = z.object({
  workspaces: z.array(z.object({ workspace_id: id, label: text, focused: z.boolean().optional().catch(undefined) })),
  tabs: z.array(z.object({ tab_id: id, workspace_id: text, label: text })),
  panes: z.array(
    z.object({
      pane_id: id,
      tab_id: text,
      workspace_id: text,
      label: text,
      cwd: text,
      foreground_cwd: text,
      agent: text,
    }),
  ),
});

export type Layout = z.infer<typeof layoutSchema>;

const EVENTS = Object.entries({
  workspace: ['created', 'renamed', 'moved', 'closed', 'focused'],
  tab: ['created', 'renamed', 'moved', 'closed'],
  pane: ['created', 'moved', 'closed', 'exited', 'agent_detected'],
}).flatMap(([noun, verbs]) => verbs.map((verb) => ({ type: `${noun}.${verb}` })));

export async function readLayout({ socket }: Herdr): Promise<Layout> {
  const reply = await request(socket, 'session.snapshot', {}, limits.herdrCallSeconds);
  const { snapshot } = parseResult('session.snapshot', z.object({ snapshot: layoutSchema }), reply);
  // A hundred panes go into a model's context, and the two folders seldom differ.
  for (const pane of snapshot.panes) if (pane.foreground_cwd === pane.cwd) pane.foreground_cwd = undefined;
  return snapshot;
}

/** Calls `onChange` when the layout may have changed, and once at the start. Ends when the subscription does. */
export async function followLayout({ socket }: Herdr, signal: AbortSignal, onChange: () => void): Promise<void> {
  for await (const _ of subscribe(socket, 'events.subscribe', { subscriptions: EVENTS }, signal)) onChange();
}

/** A pane's id starts with its workspace's, which is the only way to place a pane that has closed. */
export const workspaceOf = (paneId: string): string => paneId.split(':')[0] ?? paneId;
