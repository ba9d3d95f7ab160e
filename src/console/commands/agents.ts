import { describeInterrupt, describeReceipt } from '../../client/describe.ts';
import { changeAcrossRestarts } from '../../client/restarts.ts';
import type { Decision } from '../../client/types.ts';
import { nameWithMachine, oneLine } from '../../core/text.ts';
import type { ConsoleContext } from '../context.ts';
import { doneNote, infoNote, warningNote } from '../view/notes.ts';
import { decisionReport } from '../view/reports.ts';
import { type SlashCommand, splitFirstWord } from './command.ts';
import { pickAgent, suggestAgents } from './fleet.ts';

const RECEIPT_NOTES = {
  delivered: doneNote,
  queued: infoNote,
  not_delivered: warningNote,
  delivery_unknown: warningNote,
};

export const agentCommands: SlashCommand[] = [
  {
    name: 'decisions',
    summary: 'Answer what is waiting for you',
    async run(context) {
      const { client, chat, dialogs } = context;
      const listed = await dialogs.wait('Listing the decisions', () => client.call('decisions', {}));
      if (!listed) return;
      const { decisions } = listed;
      if (decisions.length === 0) return chat.note(infoNote('Nothing is waiting for you.'));
      const choices = decisions.map((value) => ({
        value,
        label: nameWithMachine(value.name, value.ref),
        detail: value.question,
      }));
      const decision = decisions.length === 1 ? decisions[0] : await dialogs.pick({ title: 'Which one?', choices });
      if (decision) await answer(context, decision);
    },
  },
  {
    name: 'tell',
    usage: '[TARGET] [TEXT]',
    summary: 'Send an agent a prompt',
    suggest: suggestAgents,
    async run(context, argument) {
      const { client, chat, dialogs } = context;
      const [named, given] = splitFirstWord(argument);
      const target = named || (await pickAgent(context, 'Tell whom?'));
      const text = target && (given || (await dialogs.ask({ title: `What should ${oneLine(target)} do?` })));
      if (!target || !text) return;
      try {
        const receipt = await changeAcrossRestarts((options) => client.call('tell', { target, text }, options));
        chat.note(RECEIPT_NOTES[receipt.delivery_state](describeReceipt(receipt)));
      } catch (error) {
        chat.rejectInput(`/tell ${target} ${text}`, error);
      }
    },
  },
  {
    name: 'interrupt',
    usage: '[TARGET]',
    summary: "Stop an agent's turn",
    suggest: suggestAgents,
    async run(context, named) {
      const target = named || (await pickAgent(context, 'Interrupt whom?'));
      if (!target) return;
      const result = await context.client.call('interrupt', { target });
      context.chat.note((result.interrupted ? doneNote : infoNote)(describeInterrupt(result)));
    },
  },
  {
    name: 'focus',
    usage: '[TARGET]',
    summary: "Jump to an agent's pane",
    suggest: suggestAgents,
    async run(context, named) {
      const target = named || (await pickAgent(context, 'Jump to whom?'));
      if (target) await focus(context, target);
    },
  },
];

async function answer(context: ConsoleContext, decision: Decision): Promise<void> {
  const { client, chat, dialogs } = context;
  const { id, ref, name, question } = decision;
  chat.note(decisionReport(decision));
  const choices = [
    ...decision.choices.map(({ id, label }) => ({ value: id, label })),
    ...(decision.about === 'landing' ? [] : [{ value: null, label: 'Go to the pane' }]),
  ];
  const title = `${nameWithMachine(name, ref)}: ${question}`;
  const choice = await (decision.accepts_text
    ? dialogs.ask({ title, needsExplicitInput: true })
    : dialogs.pick({ title, choices, needsExplicitInput: true }));
  if (choice === undefined) return;
  if (choice === null) return focus(context, ref);
  try {
    const answered = await client.call('answer', { id, choice });
    chat.note(doneNote(`Answered ${nameWithMachine(name, ref)}: ${answered.choice.label}`));
  } catch (error) {
    // The decision may have closed during typing, and the text must not be lost.
    if (decision.accepts_text) chat.rejectInput(choice, error);
    else chat.fail(error);
  }
}

async function focus({ client, chat }: ConsoleContext, target: string): Promise<void> {
  chat.note(doneNote(`Focused ${(await client.call('focus', { target })).ref}.`));
}
