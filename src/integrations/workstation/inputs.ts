import * as z from 'zod';
import { limits } from '../../core/limits.ts';

const path = z.string().min(1);
const flag = z.boolean().default(false);
const count = (most: number, usual: number) => z.int().min(1).max(most).default(usual);
const offset = z.int().min(0).optional();
const line = z.int().min(1);
const command = z.string().min(1);
const sessionId = z.string().min(1);
const confirmations = { confirm_dirty: flag, confirm_busy: flag };

/** The inputs of the workstation's operations. They are the MCP contract's too, so this file loads nothing of Node's. */
export const workstationInputs = {
  'fs.read': z.strictObject({
    path,
    start_line: line.default(1),
    end_line: line.optional(),
    max_bytes: count(limits.pageBytes, 16_384),
    offset: offset.describe('Bytes into start_line'),
  }),
  'fs.list': z.strictObject({
    path,
    recursive: flag,
    glob: z.string().optional(),
    max_entries: count(limits.listEntries, 200),
    offset,
  }),
  'fs.grep': z.strictObject({
    root: path,
    pattern: z.string().min(1),
    regex: flag,
    glob: z.string().optional(),
    case_insensitive: flag,
    max_matches: count(limits.grepMatches, 50),
    max_bytes: count(limits.grepFileBytes, 65_536).describe('Of matches, per file'),
  }),
  'fs.image': z.strictObject({ path, max_bytes: count(limits.imageBytes, 2_097_152) }),
  'fs.edit': z.strictObject({ path, old_string: z.string().min(1), new_string: z.string(), ...confirmations }),
  'fs.write': z.strictObject({ path, content: z.string(), overwrite: flag, ...confirmations }),
  'fs.patch': z.strictObject({ root: path, patch: z.string().min(1), dry_run: flag, ...confirmations }),
  git: z.strictObject({
    root: path,
    action: z.enum(['status', 'diff', 'log']),
    path: z.string().optional(),
    staged: flag,
    max_count: count(limits.gitCommits, 20),
    max_bytes: count(limits.gitPageBytes, 65_536),
    offset,
  }),
  exec: z.strictObject({
    workspace: z.string().optional().describe('Id or label'),
    command,
    project_root: z.string().optional(),
    timeout_ms: count(limits.execSeconds * 1000, 30_000),
    confirm_busy: flag,
  }),
  'job.start': z.strictObject({ root: path, command, confirm_busy: flag }),
  'job.read': z.strictObject({
    session_id: sessionId,
    stream: z.enum(['both', 'stdout', 'stderr']).default('both'),
    offset,
    limit: z.int().min(1).max(limits.pageBytes).optional(),
    tail: flag,
  }),
  'job.kill': z.strictObject({ session_id: sessionId }),
};

export type WorkstationInput<Name extends keyof typeof workstationInputs> = z.output<(typeof workstationInputs)[Name]>;
