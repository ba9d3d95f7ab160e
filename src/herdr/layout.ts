import type * as z from 'zod';
import type { Herdr } from './client.ts';
import { type layoutSchema, parseReply } from './replies.ts';
import { request, subscribe } from './socket.ts';

export type Layout = z.infer<typeof layoutSchema>;

const EVENTS = Object.entries({
  workspace: ['created', 'renamed', 'moved', 'closed', 'focused'],
  tab: ['created', 'renamed', 'moved', 'closed'],
  pane: ['created', 'moved', 'closed', 'exited', 'agent_detected'],
}).flatMap(([noun, verbs]) => verbs.map((verb) => ({ type: `${noun}.${verb}` })));

export async function readLayout({ socket }: Herdr): Promise<Layout> {
  const reply = await request(socket, 'session.snapshot', {});
  const { snapshot } = parseReply('session.snapshot', reply);
  // Save the model's context: the two folders seldom differ.
  for (const pane of snapshot.panes) if (pane.foreground_cwd === pane.cwd) pane.foreground_cwd = undefined;
  return snapshot;
}

/** Calls `onChange` when the layout may have changed, and once at the start. Ends when the subscription does. */
export async function followLayout({ socket }: Herdr, signal: AbortSignal, onChange: () => void): Promise<void> {
  for await (const _ of subscribe(socket, 'events.subscribe', { subscriptions: EVENTS }, signal)) onChange();
}

/** A pane's id starts with its workspace's, which is the only way to place a pane that has closed. */
export const workspaceOf = (paneId: string): string => paneId.split(':')[0] ?? paneId;
