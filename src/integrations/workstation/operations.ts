import * as z from 'zod';
import { failureSchema, noInput } from '../../core/operations.ts';
import { layoutSchema } from '../../herdr/replies.ts';
import type { Definitions, Handlers } from '../shared/definitions.ts';
import { workstationInputs as inputs } from './inputs.ts';

const jobStateSchema = z.object({
  session_id: z.string(),
  phase: z.enum(['running', 'exited', 'lost']).describe('A lost job went without a word, as at a reboot'),
  running: z.boolean(),
  exit_code: z.int().nullable(),
  signal: z.string().nullable(),
});

export const workstationOperations = {
  'herdr.layout': {
    kind: 'query',
    summary: 'The workspaces, tabs and panes. With a `reason`, they are those last seen, at `as_of`.',
    grant: 'read',
    input: noInput,
    output: layoutSchema.extend({ as_of: z.string().nullable(), reason: failureSchema.nullable() }),
  },

  roots: {
    kind: 'query',
    summary: 'List the folders that the file, Git and command tools may reach.',
    grant: 'read',
    input: noInput,
    output: z.object({
      roots: z.array(
        z.object({
          root: z.string(),
          source: z.enum(['pane', 'task', 'settings']),
          workspace_ids: z.array(z.string()),
          dirty: z.boolean().nullable().describe('Null outside Git, and if Git is slow to say'),
        }),
      ),
      read_only: z.boolean(),
    }),
  },

  'fs.read': {
    kind: 'query',
    summary: 'Read a page of a text file.',
    grant: 'files',
    input: inputs['fs.read'],
    output: z.object({
      path: z.string(),
      content: z.string(),
      lines: z.object({ start: z.int(), end: z.int(), total: z.int() }),
      next_start_line: z.int().nullable(),
      next_offset: z.int().nullable().describe('Set when the page ends inside a long line'),
      truncated: z.boolean(),
      truncated_by: z.enum(['lines', 'bytes']).nullable(),
      encoding: z.enum(['utf-8', 'utf-16le', 'utf-16be', 'latin1']),
    }),
  },

  'fs.list': {
    kind: 'query',
    summary: 'List a folder.',
    grant: 'files',
    input: inputs['fs.list'],
    output: z.object({
      path: z.string(),
      entries: z.array(
        z.object({
          name: z.string(),
          type: z.enum(['file', 'dir', 'symlink', 'other']),
          size: z.int().nullable(),
          mtime: z.string().nullable(),
        }),
      ),
      truncated: z.boolean(),
      next_offset: z.int().nullable(),
      withheld: z.int().describe('Names left out as secrets'),
    }),
  },

  'fs.grep': {
    kind: 'query',
    summary: 'Search the files in a folder, or one file.',
    grant: 'files',
    input: inputs['fs.grep'],
    output: z.object({
      root: z.string().describe('Where the names of the files start'),
      matches: z.array(z.object({ file: z.string(), line: z.int(), column: z.int(), content: z.string() })),
      truncated: z.boolean(),
      warnings: z.array(z.string()),
    }),
  },

  'fs.image': {
    kind: 'query',
    summary: 'Read a PNG, JPEG, GIF or WebP image.',
    grant: 'files',
    input: inputs['fs.image'],
    output: z.object({ data: z.string().describe('Base64'), mime_type: z.string(), bytes: z.int() }),
  },

  'fs.edit': {
    kind: 'change',
    summary: 'Replace text that occurs once in a file.',
    grant: 'files',
    input: inputs['fs.edit'],
    output: z.object({ path: z.string(), replaced: z.int(), bytes_before: z.int(), bytes_after: z.int() }),
  },

  'fs.write': {
    kind: 'change',
    summary: 'Make a file and the folders above it, or replace one.',
    grant: 'files',
    input: inputs['fs.write'],
    output: z.object({ path: z.string(), created: z.boolean(), overwritten: z.boolean(), bytes: z.int() }),
  },

  'fs.patch': {
    kind: 'change',
    summary: "Apply a patch, in Codex's envelope or as a unified diff, wholly or not at all.",
    grant: 'files',
    input: inputs['fs.patch'],
    output: z.object({
      summary: z.string(),
      affected_files: z.array(z.string()),
      additions: z.int(),
      removals: z.int(),
      dry_run: z.boolean(),
      warnings: z.array(z.string()).describe('For a dry run, what the gates would refuse'),
    }),
  },

  git: {
    kind: 'query',
    summary: "Read a project's Git status, diff or log, a page at a time.",
    grant: 'files',
    input: inputs.git,
    output: z.object({
      root: z.string().describe('The top of the project, where the paths in the output start'),
      output: z.string(),
      exit_code: z.literal(0).describe('Any other is an error'),
      counts: z.record(z.string(), z.int()).describe('Of the whole output'),
      compacted: z.literal(false).describe('Output is paged, and never summarised'),
      untracked: z.array(z.string()).optional(),
      truncated: z.boolean(),
      next_offset: z.int().nullable(),
      bytes_total: z.int(),
    }),
  },

  exec: {
    kind: 'change',
    summary: 'Run a short command and wait for it. One that outlasts the wait goes on as a job.',
    grant: 'shell',
    input: inputs.exec,
    output: jobStateSchema.extend({
      output: z.string(),
      truncated: z.boolean(),
      next_offset: z.int(),
      effective_cwd: z.string(),
      backend: z.literal('process'),
    }),
    identify: ({ timeout_ms: _, ...rest }) => rest,
  },

  'job.start': {
    kind: 'change',
    summary: 'Start a long command as a job.',
    grant: 'shell',
    input: inputs['job.start'],
    output: jobStateSchema.extend({ pid: z.int().nullable() }),
  },

  'job.read': {
    kind: 'query',
    summary: "Read a job's state and a page of its output, or with `tail` the end of it.",
    grant: 'shell',
    input: inputs['job.read'],
    output: jobStateSchema.extend({
      text: z.string(),
      offset: z.int(),
      next_offset: z.int(),
      bytes_total: z.int(),
      skipped_bytes: z.int().describe('Output before `offset` that was asked for and is no longer kept'),
      truncated: z.boolean(),
      expired: z.boolean().describe('None of its output is kept any more'),
    }),
  },

  'job.kill': {
    kind: 'change',
    summary: "End a job's whole process group.",
    grant: 'shell',
    input: inputs['job.kill'],
    output: jobStateSchema.extend({ killed: z.boolean().describe('False if nothing of it was left') }),
  },

  'job.list': {
    kind: 'query',
    summary: 'List the jobs that run, and the last that ended.',
    grant: 'read',
    input: noInput,
    output: z.object({
      jobs: z.array(
        jobStateSchema.extend({
          root: z.string(),
          started_at: z.string(),
          ended_at: z.string().nullable(),
          command: z.string().optional().describe('For a caller with `shell`'),
        }),
      ),
      truncated: z.boolean().describe('Older jobs that ended are left out'),
    }),
  },
} satisfies Definitions;

type Table = typeof workstationOperations;

/** The handlers of the operations whose names fit a pattern. */
export type WorkstationHandlers<Pattern extends string> = Handlers<Table, Extract<keyof Table, Pattern>>;
