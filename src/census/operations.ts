import * as z from 'zod';
import { endedStepSchema } from '../agents/kind.ts';
import { limits } from '../core/limits.ts';
import { noInput, query, stream } from '../core/operations.ts';
import { clip, clipStart, escapeControls, oneLine } from '../core/text.ts';
import type { Census } from './census.ts';
import { agentSchema, EVIDENCE, fleetSchema, STATUSES } from './fleet.ts';
import type { AgentRun } from './run.ts';
import { tokensSchema } from './tokens.ts';

export const targetSchema = z.string().min(1).max(300).describe("An agent's name, pane id or ref");

const linesSchema = z
  .int()
  .min(1)
  .max(limits.peekLines)
  .optional()
  .describe("Read scrollback too. This can scroll the agent's screen, so use it only if the screen is not enough");

export function censusOperations(census: Census) {
  return {
    fleet: query({
      summary:
        "List the agents, those who need the owner first. `counts` covers the whole fleet, by `status`. `task` says how an agent's task stands.",
      grant: 'read',
      captainTool: 'fleet',
      input: z.strictObject({
        status: z.enum(STATUSES).optional(),
        offset: z.int().min(0).max(1_000_000).optional(),
        limit: z.int().min(1).max(1_000_000).optional(),
      }),
      output: fleetSchema,
      run({ status, offset = 0, limit }) {
        const fleet = census.current();
        const agents = fleet.agents.filter((agent) => !status || agent.status === status);
        return { ...fleet, agents: agents.slice(offset, limit && offset + limit) };
      },
    }),

    'fleet.watch': stream({
      summary: 'The fleet now, and again each time it changes.',
      grant: 'read',
      input: noInput,
      output: fleetSchema,
      async watch(_, emit, { signal }) {
        while (!signal.aborted) await Promise.all([census.changed.next(signal), emit(census.current())]);
      },
    }),

    peek: query({
      summary: "Read an agent's screen, its dialog if it shows one, and its last answer.",
      grant: 'read',
      captainTool: 'peek',
      input: z.strictObject({ target: targetSchema, lines: linesSchema }),
      output: z.object({
        ...agentSchema.pick({ ref: true, name: true, status: true, task: true }).shape,
        evidence: z.enum(EVIDENCE),
        box: z.enum(['empty', 'draft', 'dialog', 'unknown']),
        dialog: z.object({ question: z.string(), choices: z.array(z.string()) }).nullable(),
        last_turn: z
          .object({
            outcome: endedStepSchema.shape.outcome,
            answer: z.string().nullable(),
            error: z.string().nullable(),
            tokens: tokensSchema,
          })
          .nullable()
          .describe("From the agent's own records. Null while a turn runs"),
        records_problem: z.string().optional().describe('Why its records cannot be read, so that the screen is used'),
        text: z.string(),
        truncated: z.boolean(),
      }),
      async run({ target, lines }) {
        const { agent, run, source } = await census.find(target);
        const { herdr } = source;
        const { ref, name, status, task, evidence, pane_id } = agent;
        const read = await (lines ? herdr.readHistory(pane_id, lines) : herdr.readScreen(pane_id));
        const whole = escapeControls(read.text).trimEnd();
        const text = clipStart(whole, limits.peekCharacters);
        const truncated = read.truncated || text !== whole;
        return { ref, name, status, task, evidence, ...describeRun(run), text, truncated };
      },
    }),
  };
}

function describeRun({ screen, records, status }: AgentRun) {
  const { dialog } = screen ?? {};
  const { ending, tokens } = records?.turn ?? {};
  const tidy = (text: string | null) => text && clip(escapeControls(text), limits.peekCharacters);
  const isOver = ending && tokens && status !== 'working';
  return {
    box: screen?.box ?? 'unknown',
    dialog: dialog
      ? { question: escapeControls(dialog.question), choices: dialog.choices.map(({ label }) => escapeControls(label)) }
      : null,
    records_problem: records?.problem && oneLine(records.problem, 300),
    last_turn: isOver
      ? { outcome: ending.outcome, answer: tidy(ending.answer), error: tidy(ending.error), tokens }
      : null,
  };
}
