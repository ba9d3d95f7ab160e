import { resolve } from 'node:path';
import type { CallOptions } from '../../client/client.ts';
import { describeTask } from '../../client/describe-task.ts';
import { changeAcrossRestarts } from '../../client/restarts.ts';
import type { TaskSummary } from '../../client/types.ts';
import { describeState } from '../../core/describe-task.ts';
import { ClankieError } from '../../core/errors.ts';
import { expandHome, shortenHome } from '../../core/places.ts';
import type { ConsoleContext } from '../context.ts';
import { doneNote, infoNote } from '../view/notes.ts';
import { describeTruncation, diffReport, taskListReport, taskReport } from '../view/task-reports.ts';
import type { SlashCommand } from './command.ts';

const VERBS = {
  add: 'Give work to a new agent',
  show: 'Its check, files and answer',
  diff: 'Its work as a patch',
  revise: 'Send its agent comments',
  land: 'Merge it into its base',
  pr: 'Open a pull request',
  resume: 'Go on after a failure',
  cancel: 'End it, and keep its work',
  clean: 'Close its pane',
};

type Verb = keyof typeof VERBS;

export const taskCommands: SlashCommand[] = [
  {
    name: 'tasks',
    summary: 'List the tasks',
    run: async ({ connection, chat }) => chat.note(taskListReport(await connection.client.call('task.list', {}))),
  },
  {
    name: 'task',
    usage: '[VERB] [ID]',
    summary: 'Add, show, diff, revise, land, resume or cancel a task',
    suggest: async () => Object.entries(VERBS).map(([value, detail]) => ({ value, detail })),
    async run(desk, argument) {
      const [, first = '', rest = ''] =
        /^(\S*)\s*(.*)$/s.exec(argument.startsWith('task-') ? `show ${argument}` : argument) ?? [];
      if (first && !Object.hasOwn(VERBS, first)) {
        const hint = `After /task comes one of ${Object.keys(VERBS).join(', ')}.`;
        return desk.chat.rejectInput(
          `/task ${argument}`,
          new ClankieError('usage', 'That is no verb of /task.', { hint }),
        );
      }
      const choices = Object.entries(VERBS).map(([value, detail]) => ({ value, label: value, detail }));
      const verb = (first || (await desk.dialogs.pick({ title: 'Do what?', choices }))) as Verb | undefined;
      if (verb === 'add') return add(desk, rest);
      const [, named, text = ''] = /^(\S*)\s*(.*)$/s.exec(rest) ?? [];
      const id = verb && (named || (await pickTask(desk)));
      if (id) await act(desk, verb, id, text);
    },
  },
];

async function add(desk: ConsoleContext, given: string): Promise<void> {
  const { connection, dialogs, places } = desk;
  const brief = given || (await dialogs.ask({ title: 'What should the agent do?' }));
  if (!brief) return;
  const folder = await dialogs.ask({ title: 'In which repository?', value: shortenHome(process.cwd(), places.home) });
  const placeholder = "the repository's own, from settings";
  const check = folder && (await dialogs.ask({ title: 'Which command checks it?', placeholder, isOptional: true }));
  if (!folder || check === undefined)
    return desk.chat.rejectInput(`/task add ${brief}`, new ClankieError('cancelled', 'No task was added.'));
  const input = { brief, repo: resolve(expandHome(folder, places.home)), check: check || undefined };
  await change(desk, (options) => connection.client.call('task.add', input, options)).catch((error) =>
    desk.chat.rejectInput(`/task add ${brief}`, error),
  );
}

async function act(desk: ConsoleContext, verb: Exclude<Verb, 'add'>, id: string, given: string): Promise<void> {
  const { connection, chat, dialogs } = desk;
  const { client } = connection;
  if (verb === 'show') return void (await show(desk, id));
  if (verb === 'diff') {
    const task = await client.call('task.diff', { id });
    desk.shownCommits.set(id, task.commit);
    return chat.note(diffReport(task));
  }
  if (verb === 'land' || verb === 'pr') {
    const commit = desk.shownCommits.has(id) ? desk.shownCommits.get(id) : await show(desk, id);
    if (!commit)
      throw new ClankieError('task_not_ready', `${id} had no commit when it was shown here.`, {
        hint: `Read it with /task diff ${id}, then land it.`,
      });
    chat.note(infoNote(verb === 'land' ? `Landing ${id}…` : `Pushing ${id}…`));
    return change(desk, (options) => client.call('task.land', { id, pr: verb === 'pr', commit }, options));
  }
  if (verb !== 'revise') return change(desk, (options) => client.call(`task.${verb}`, { id }, options));
  const text = given || (await dialogs.ask({ title: 'What should its agent change?' }));
  if (!text) return;
  await change(desk, (options) => client.call('task.revise', { id, text }, options)).catch((error) =>
    chat.rejectInput(`/task revise ${id} ${text}`, error),
  );
}

/** Shows a task's report, and gives its commit. */
async function show({ connection, chat, shownCommits }: ConsoleContext, id: string): Promise<string | null> {
  const task = await connection.client.call('task.show', { id });
  shownCommits.set(id, task.commit);
  chat.note(taskReport(task));
  return task.commit;
}

async function change({ chat }: ConsoleContext, request: (options: CallOptions) => Promise<TaskSummary>) {
  chat.note(doneNote(describeTask(await changeAcrossRestarts(request))));
}

async function pickTask({ connection, chat, dialogs }: ConsoleContext): Promise<string | undefined> {
  const listed = await dialogs.wait('Listing the tasks', () => connection.client.call('task.list', {}));
  if (!listed) return undefined;
  const { tasks } = listed;
  const choices = tasks.map((task) => ({
    value: task.id,
    label: task.title,
    detail: `${describeState(task)} · ${task.id}`,
  }));
  if (choices.length > 0) return dialogs.pick({ title: 'Which task?', detail: describeTruncation(listed), choices });
  chat.note(taskListReport(listed));
  return undefined;
}
