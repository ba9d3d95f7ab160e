import type { RecordSource } from './kind.ts';

/** UUIDs for a new conversation: one fixed for the task, and one new at each launch. */
type ConversationIds = { ofTask: string; ofLaunch: string };

type LaunchOptions = {
  resume(source: RecordSource, args: string[]): string[];
  /** Keep the agent's commands in its folder. Valid in every version. The owner's arguments follow, and win. */
  always?: string[];
  /** Arguments that make the agent easier to follow. There are no `ids` on a resume. */
  add?(ids: ConversationIds | undefined): string[];
  /** The first major version that accepts `add`. Earlier ones exit silently. */
  minVersion?: number;
  /** Exported in the running shell. If the shell started with them, herdr would take it for the agent. */
  variables?: Record<string, string>;
  /** Options that make the agent work outside its current folder. */
  folderOptions?: RegExp;
  /** The narrowest choice in the trust dialog. In a worktree, Claude and Codex offer only the whole repository. */
  trust?: RegExp;
};

const withNewId = (ids: ConversationIds | undefined) => (ids ? ['--session-id', ids.ofLaunch] : []);

const LAUNCH_OPTIONS: Record<string, LaunchOptions> = {
  pi: {
    resume: ({ path }, args) => [...args, '--session', path],
    // pi resumes the conversation with this id, so it survives even if its records were never found.
    add: (ids) => (ids ? ['--session-id', ids.ofTask] : []),
    trust: /^Trust \(this session only\)$/,
  },
  claude: {
    resume: ({ conversation }, args) => ['--resume', conversation, ...args],
    add: withNewId,
    trust: /^Yes, I trust this (folder|repository)$/,
  },
  codex: {
    resume: ({ conversation }, args) => ['resume', conversation, ...args],
    // Otherwise each command reads the login profile again, and follows any `cd` in it.
    always: ['-c', 'allow_login_shell=false'],
    // The shared daemon runs every pane's hooks and commands with the first pane's environment.
    add: () => ['--no-daemon'],
    folderOptions: /^(-C|--(cd|worktree|cloud|remote)(=|$))/,
    trust: /^Trust and continue$/,
  },
  opencode: {
    resume: ({ conversation }, args) => [...args, '--session', conversation],
    // In the shared server, a turn keeps running after its pane is closed.
    add: () => ['--standalone'],
    minVersion: 2,
  },
  gemini: {
    resume: ({ conversation }, args) => [...args, '--resume', conversation],
    add: withNewId,
    // Under Node 24 the process is called MainThread, and herdr misses it without this hint.
    variables: { HERDR_AGENT: 'gemini' },
    trust: /^Trust folder \(/,
  },
  qwen: {
    resume: ({ conversation }, args) => [...args, '--resume', conversation],
    add: withNewId,
    trust: /^Trust folder \(/,
  },
  omp: { resume: ({ path }, args) => [...args, `--resume=${path}`] },
};

const PROGRAMS = new Map([
  ['cursor', 'cursor-agent'],
  ['kiro', 'kiro-cli'],
]);

/** The program that herdr starts for a kind of agent. */
export const programOf = (kind: string): string => PROGRAMS.get(kind) ?? kind;

/** The arguments that Clankie adds to the owner's, less any option that the owner gives already. */
export function addedArgsFor(kind: string, args: string[], ids: ConversationIds | undefined): string[] {
  const added = LAUNCH_OPTIONS[kind]?.add?.(ids) ?? [];
  return args.some((arg) => arg.split('=')[0] === added[0]) ? [] : added;
}

export const addedArgsMinVersion = (kind: string): number | undefined => LAUNCH_OPTIONS[kind]?.minVersion;

export const findFolderOption = (kind: string, argv: readonly string[]): string | undefined =>
  argv.find((arg) => LAUNCH_OPTIONS[kind]?.folderOptions?.test(arg));

export const variablesFor = (kind: string): Record<string, string> => LAUNCH_OPTIONS[kind]?.variables ?? {};

export function argsFor(kind: string, given: string[], source: RecordSource | null): string[] {
  const options = LAUNCH_OPTIONS[kind];
  const args = [...(options?.always ?? []), ...given];
  return (source && options?.resume(source, args)) ?? args;
}

export function findTrustChoice<Choice extends { label: string }>(
  kind: string,
  { question, choices }: { question: string; choices: Choice[] },
): Choice | undefined {
  const isTrust = /^(Do you t|T)rust (the files in )?(this|project) (folder|repository)\?/.test(question);
  return isTrust ? choices.find(({ label }) => LAUNCH_OPTIONS[kind]?.trust?.test(label)) : undefined;
}
