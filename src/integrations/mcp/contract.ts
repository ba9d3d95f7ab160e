// What clients see. It loads nothing of Node's or of the service's, so that any runtime can serve the same tools.
import * as z from 'zod';
import { workstationInputs } from '../workstation/inputs.ts';
import { toolInputs } from './inputs.ts';

/** Connectors keep the list that they first saw. Any change to it is a new epoch. */
export const EPOCH = 2;

export const INSTRUCTIONS = "Clankie leads coding agents in herdr on its owner's computer. Read herdr_skill first.";

// A hint that is left out has its cautious default: destructive, not idempotent, open to the world.
const READS = { readOnlyHint: true, openWorldHint: false };
const WRITES = { readOnlyHint: false, destructiveHint: true, openWorldHint: false };
const RUNS = { readOnlyHint: false, destructiveHint: true, openWorldHint: true };

type Hints = { readOnlyHint: boolean; destructiveHint?: boolean; openWorldHint: boolean };
type Definition = { input: z.ZodObject; annotations: Hints; description: string };

const own = (name: keyof typeof toolInputs, annotations: Hints, description: string) => ({
  handler: name,
  input: toolInputs[name],
  annotations,
  description,
});

const direct = (operation: keyof typeof workstationInputs, annotations: Hints, description: string) => ({
  operation,
  input: workstationInputs[operation],
  annotations,
  description,
});

export const definitions = {
  herdr_methods: own(
    'methods',
    READS,
    "Find methods for herdr_call, with their parameters: herdr's own, and clankie.* for tasks, decisions and the captain.",
  ),
  herdr_inspect: own(
    'inspect',
    READS,
    'Workspaces, tabs, panes, agents, open decisions and jobs, and the managed roots that the file and Git tools work in.',
  ),
  herdr_skill: own('skill', READS, 'How to work here, and live status. Read it first.'),
  herdr_call: own(
    'call',
    RUNS,
    'Call a method from herdr_methods. Its parameters are checked first, a change gets a receipt, and a wait is bounded.',
  ),
  herdr_since: own('since', READS, 'Events after a cursor, and the agents now. Cursors survive restarts.'),
  herdr_fs_read: direct(
    'fs.read',
    READS,
    'Read a text file by its absolute path in a managed root. It gives 200 lines by default, and next_start_line.',
  ),
  herdr_fs_list: direct('fs.list', READS, 'List a folder in a managed root.'),
  herdr_fs_grep: direct('fs.grep', READS, 'Search files with ripgrep. The pattern is literal unless regex is set.'),
  herdr_fs_image: direct('fs.image', READS, 'View an image file.'),
  herdr_fs_edit: direct(
    'fs.edit',
    WRITES,
    "Replace the one occurrence of old_string in a file. confirm_dirty accepts someone else's uncommitted changes, and confirm_busy a working agent in the project.",
  ),
  herdr_fs_write: direct('fs.write', WRITES, 'Write a whole file, making its folders. Replacing needs overwrite.'),
  herdr_fs_patch: direct('fs.patch', WRITES, 'Apply a unified diff or a "*** Begin Patch" block, all or nothing.'),
  herdr_git: direct('git', READS, 'Git status, diff or log. Page with offset.'),
  herdr_exec: direct(
    'exec',
    RUNS,
    'Run a short shell command, unsandboxed, in a workspace or project_root. Past timeout_ms it goes on as a job.',
  ),
  herdr_exec_start: direct('job.start', RUNS, 'Start a long shell command as a job, which survives restarts.'),
  herdr_exec_read: direct('job.read', READS, "A job's state and output, from offset, or its end with tail."),
  herdr_exec_kill: direct('job.kill', WRITES, 'End a job and its process group.'),
  herdr_prompt: own(
    'prompt',
    RUNS,
    "Prompt an agent, exactly once, when it is free. wait gives its turn's answer. A queued prompt goes by itself: never send it again.",
  ),
};

type ToolName = keyof typeof definitions;

export const isTool = (name: string): name is ToolName => Object.hasOwn(definitions, name);

const idempotencyKey = z.string().optional().describe('Makes a retry safe');

export const tools = Object.entries<Definition>(definitions).map(([name, { input, annotations, description }]) => ({
  name,
  description,
  inputSchema: toPlainSchema(annotations.readOnlyHint ? input : input.extend({ idempotency_key: idempotencyKey })),
  annotations,
}));

export async function hashContract(): Promise<string> {
  const digest = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(JSON.stringify(tools)));
  return `sha256:${[...new Uint8Array(digest)].map((byte) => byte.toString(16).padStart(2, '0')).join('')}`;
}

/** The names of a JSON Schema's properties, with `?` after each optional one. */
export function nameParams({ properties = {}, required = [] }: { properties?: object; required?: string[] }): string[] {
  return Object.keys(properties).map((name) => (required.includes(name) ? name : `${name}?`));
}

/** Leaves out what costs every conversation tokens and tells a model nothing. The service still enforces it. */
function toPlainSchema(input: z.ZodObject): { type: 'object'; required?: string[] } {
  const isNoise = (key: string, value: unknown) =>
    ['$schema', 'additionalProperties', 'minLength'].includes(key) || value === Number.MAX_SAFE_INTEGER;
  const schema = z.toJSONSchema(input, { io: 'input' });
  return JSON.parse(JSON.stringify(schema, (key, value) => (isNoise(key, value) ? undefined : value)));
}
