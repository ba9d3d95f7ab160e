// The types of herdr's replies, as far as the harness reads them. test/contract holds the stand-in's to the real ones.
import type { agentView, paneView, snapshot, tabView, workspaceView } from './stand-in/views.ts';

export type { Status as HerdrStatus } from './stand-in/model.ts';
export type PaneRecord = ReturnType<typeof paneView>;
export type AgentRecord = ReturnType<typeof agentView>;
export type Snapshot = ReturnType<typeof snapshot>;

type Results = {
  'session.snapshot': { snapshot: Snapshot };
  'workspace.create': { root_pane: PaneRecord };
  'workspace.list': { workspaces: ReturnType<typeof workspaceView>[] };
  'tab.get': { tab: ReturnType<typeof tabView> };
  'pane.get': { pane: PaneRecord };
  'pane.read': { read: { text: string } };
  'pane.process_info': {
    process_info: {
      shell_pid: number;
      foreground_process_group_id: number;
      foreground_processes: { pid: number; name: string; argv: string[]; cwd: string }[];
    };
  };
  'agent.get': { agent: AgentRecord };
  'agent.list': { agents: AgentRecord[] };
  'agent.read': { read: { text: string } };
};

export type ResultOf<Method extends string> = Method extends keyof Results ? Results[Method] : object;

export type HerdrFailure = { code: string; message: string };

/** A line from herdr: a reply, which has `result` or `error`, or an event, which has `data`. */
export type HerdrLine = {
  id?: string;
  result?: { type: string };
  error?: HerdrFailure;
  event?: string;
  data?: { pane_id?: string; agent_status?: string };
};
