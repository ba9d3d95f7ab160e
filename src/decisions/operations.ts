import * as z from 'zod';
import type { Census } from '../census/census.ts';
import { targetSchema } from '../census/operations.ts';
import { ClankieError, isOutage } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { change, noInput, query, stream } from '../core/operations.ts';
import { actOnAnswer } from '../delivery/held-prompts.ts';
import type { PromptQueues } from '../delivery/prompt-queues.ts';
import { interruptRun } from '../panes/interrupt.ts';
import { type Decisions, decisionSchema, findChoice, toPublicDecision } from './decisions.ts';
import type { DialogDecisions } from './dialogs.ts';

type Parts = { census: Census; decisions: Decisions; gate: PromptQueues; dialogs: DialogDecisions };

const decisionsSchema = z.object({ decisions: z.array(decisionSchema) });
const target = z.strictObject({ target: targetSchema });

export function paneOperations({ census, decisions, gate, dialogs }: Parts) {
  const list = () => ({ decisions: decisions.list().map(toPublicDecision) });
  return {
    decisions: query({
      summary: "The questions that wait for the owner: agents' dialogs, held prompts, tasks' questions and landings.",
      grant: 'read',
      captainTool: 'decisions',
      input: noInput,
      output: decisionsSchema,
      run: list,
    }),

    'decisions.watch': stream({
      summary: 'The open decisions now, and again each time they change.',
      grant: 'read',
      input: noInput,
      output: decisionsSchema,
      async watch(_, emit, { signal }) {
        while (!signal.aborted) await Promise.all([decisions.changed.next(signal), emit(list())]);
      },
    }),

    answer: change({
      summary: 'Answer a decision. If its dialog has changed, no key is sent.',
      grant: 'approve',
      captainTool: 'answer',
      input: z.strictObject({
        id: z.string(),
        choice: z
          .string()
          .max(limits.briefBytes)
          .describe("A choice's id or whole label, or your words if it accepts text"),
      }),
      output: z.object({ id: z.string(), ref: z.string(), choice: z.object({ id: z.string(), label: z.string() }) }),
      plan({ id, choice: wanted }, { caller }) {
        const decision = decisions.requireOpen(id);
        const choice = findChoice(decision, wanted);
        if (decision.about === 'task' || decision.about === 'landing') {
          return {
            commit() {
              decisions.close(decisions.requireOpen(id), { label: choice.label, by: caller.id });
              decisions.onTaskAnswer(decision, choice, caller);
              return { id, ref: decision.ref, choice };
            },
          };
        }
        return {
          async perform() {
            if (decision.about === 'dialog') {
              await dialogs.answer(decision, choice, caller.id);
            } else {
              decisions.close(decision, { label: choice.label, by: caller.id });
              actOnAnswer(gate, decision.subject, choice.id);
            }
            return { id, ref: decision.ref, choice };
          },
        };
      },
    }),

    interrupt: change({
      summary: "Stop an agent's turn. One that is idle, or at a dialog, gets no key.",
      grant: 'agents',
      captainTool: 'interrupt',
      input: target,
      output: z.object({ ref: z.string(), interrupted: z.boolean(), reason: z.enum(['idle', 'dialog']).nullable() }),
      async plan({ target }) {
        const { agent, run, source } = await census.find(target);
        return { perform: async () => ({ ref: agent.ref, ...(await interruptRun(source, run)) }) };
      },
    }),

    focus: change({
      summary: "Bring an agent's pane to the front in herdr.",
      grant: 'agents',
      input: target,
      output: z.object({ ref: z.string() }),
      async plan({ target }) {
        const { agent, source } = await census.resolve(target);
        return {
          async perform() {
            await source.herdr.focus(agent.pane_id).catch((error) => {
              const isLost = isOutage(error) && error.details.sent !== false;
              throw isLost ? new ClankieError('delivery_unknown', 'herdr did not say whether it did.') : error;
            });
            return { ref: agent.ref };
          },
        };
      },
    }),
  };
}
