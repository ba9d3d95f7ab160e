import type { RecordSource } from './kind.ts';

/** UUIDs for a new conversation: one that stays the same for a task, and one that is new at each launch. */
export type ConversationIds = { ofTask: string; ofLaunch: string };

type Launching = {
  /** The arguments that bring a conversation back, around the original ones. */
  resume(source: RecordSource, args: string[]): string[];
  /** What keeps its commands in its folder. Every version takes these, and the owner's come later and so win. */
  always?: string[];
  /** What Clankie adds so that the agent is easier to follow. There are no `ids` when it resumes. */
  add?(ids: ConversationIds | undefined): string[];
  /** Only from this major version on. An earlier one exits without saying why. */
  addedArgsMinVersion?: number;
  /** Set in the pane's shell first. In the shell's own environment, herdr would take the shell for the agent. */
  variables?: Record<string, string>;
  /** Options with which the agent works in another folder than the one that it runs in. */
  elsewhere?: RegExp;
  /** The choice that trusts the least. In a worktree, Claude and Codex offer only its whole repository. */
  trust?: RegExp;
};

const withNewId = (ids: ConversationIds | undefined) => (ids ? ['--session-id', ids.ofLaunch] : []);

const LAUNCHING = new Map<string, Launching>([
  [
    'pi',
    {
      resume: ({ path }, args) => [...args, '--session', path],
      // pi goes on in a conversation that has this id, so one whose records were never found is not lost.
      add: (ids) => (ids ? ['--session-id', ids.ofTask] : []),
      trust: /^Trust \(this session only\)$/,
    },
  ],
  [
    'claude',
    {
      resume: ({ conversation }, args) => ['--resume', conversation, ...args],
      add: withNewId,
      trust: /^Yes, I trust this (folder|repository)$/,
    },
  ],
  [
    'codex',
    {
      resume: ({ conversation }, args) => ['resume', conversation, ...args],
      // Its commands would each read the login profile again, and follow any `cd` in it.
      always: ['-c', 'allow_login_shell=false'],
      // Its shared daemon runs every pane's hooks and commands with the first pane's environment.
      add: () => ['--no-daemon'],
      elsewhere: /^(-C|--(cd|worktree|cloud|remote)(=|$))/,
      trust: /^Trust and continue$/,
    },
  ],
  [
    'opencode',
    {
      resume: ({ conversation }, args) => [...args, '--session', conversation],
      // In its shared server, a turn goes on after its pane is closed.
      add: () => ['--standalone'],
      addedArgsMinVersion: 2,
    },
  ],
  [
    'gemini',
    {
      resume: ({ conversation }, args) => [...args, '--resume', conversation],
      add: withNewId,
      // Under Node 24 its process is called MainThread, and herdr does not see it without this hint.
      variables: { HERDR_AGENT: 'gemini' },
      trust: /^Trust folder \(/,
    },
  ],
  [
    'qwen',
    {
      resume: ({ conversation }, args) => [...args, '--resume', conversation],
      add: withNewId,
      trust: /^Trust folder \(/,
    },
  ],
  ['omp', { resume: ({ path }, args) => [...args, `--resume=${path}`] }],
]);

const PROGRAMS = new Map([
  ['cursor', 'cursor-agent'],
  ['kiro', 'kiro-cli'],
]);

/** The program that herdr starts for a kind of agent. */
export const programOf = (kind: string): string => PROGRAMS.get(kind) ?? kind;

/** The arguments that Clankie adds to the owner's, less any option that the owner gives already. */
export function addedArgsFor(kind: string, args: string[], ids: ConversationIds | undefined): string[] {
  const added = LAUNCHING.get(kind)?.add?.(ids) ?? [];
  return args.some((arg) => arg.split('=')[0] === added[0]) ? [] : added;
}

export const addsSince = (kind: string): number | undefined => LAUNCHING.get(kind)?.addedArgsMinVersion;

/** The option, if any, that makes the agent work outside the folder that it runs in. */
export const findFolderOption = (kind: string, argv: readonly string[]): string | undefined =>
  argv.find((arg) => LAUNCHING.get(kind)?.elsewhere?.test(arg));

export const variablesFor = (kind: string): Record<string, string> => LAUNCHING.get(kind)?.variables ?? {};

export function argsFor(kind: string, given: string[], source: RecordSource | null): string[] {
  const launching = LAUNCHING.get(kind);
  const args = [...(launching?.always ?? []), ...given];
  return (source && launching?.resume(source, args)) ?? args;
}

/** The choice that accepts a folder trust dialog, if this is one. */
export function findTrustChoice<Choice extends { label: string }>(
  kind: string,
  { question, choices }: { question: string; choices: Choice[] },
): Choice | undefined {
  const isTrust = /^(Do you t|T)rust (the files in )?(this|project) (folder|repository)\?/.test(question);
  return isTrust ? choices.find(({ label }) => LAUNCHING.get(kind)?.trust?.test(label)) : undefined;
}
