import type { Grant } from '../core/callers.ts';

export const PROMPT = 'agent.prompt';
export const SUBSCRIBE = 'events.subscribe';
export const WAIT_METHODS = ['agent.wait', 'events.wait', 'pane.wait_for_output'];

const READS = [
  ...['ping', 'session.snapshot', SUBSCRIBE, ...WAIT_METHODS],
  ...['workspace.list', 'workspace.get', 'tab.list', 'tab.get'],
  ...['agent.list', 'agent.get', 'agent.read', 'agent.explain'],
  ...['pane.list', 'pane.get', 'pane.current', 'pane.read', 'pane.process_info'],
  ...['pane.layout', 'pane.neighbor', 'pane.edges'],
];

// None of these starts, ends or types into anything, or alters what herdr says of an agent's state.
const ARRANGEMENTS = [
  ...['workspace.focus', 'tab.focus', 'pane.focus', 'pane.focus_direction', 'agent.focus'],
  ...['workspace.rename', 'tab.rename', 'pane.rename', 'agent.rename'],
  ...['workspace.move', 'tab.move', 'pane.zoom', 'pane.resize', 'notification.show'],
];

export const GRANT_OF = { read: 'read', arrange: 'agents', control: 'shell' } as const satisfies Record<string, Grant>;

export type MethodClass = keyof typeof GRANT_OF;

/** Any method that is not known to be harmless, a later herdr's included, needs the `shell` grant. */
export function classifyMethod(method: string): MethodClass {
  if (READS.includes(method)) return 'read';
  return ARRANGEMENTS.includes(method) ? 'arrange' : 'control';
}
