import type { Caller } from '../core/callers.ts';
import { ClankieError } from '../core/errors.ts';
import { clip, clipStart, inert, oneLine, plural } from '../core/text.ts';
import { type Choice, DETAIL_CHARACTERS, type OpenDecision, type Question } from '../delivery/decisions.ts';
import { cancel, endLanding, land, revise, sendAgain } from './commands.ts';
import { listConcerns, listOpen } from './concerns/concern.ts';
import { listPaths, writeConcerns } from './messages.ts';
import type { Task } from './task.ts';
import { acceptConcerns } from './transitions.ts';

const LISTED_CONCERNS = 50;

/** What the owner is asked about a task, if anything. Its agent's dialogs are decisions of their own. */
export function questionAbout(task: Task): Question | undefined {
  const { id, pin, step, hold, landing, answer, title, base, commit, check, strays } = task;
  const who = { ref: pin?.ref ?? '', name: id };
  if (step === 'asking') {
    const words = inert(answer ?? '').trim();
    const paragraphs = words.split(/\n\s*\n/);
    const asked = paragraphs.findLast((paragraph) => paragraph.includes('?')) ?? paragraphs.at(-1);
    const question = clipStart(oneLine(asked || 'The agent has a question. Its pane shows it.'), 1000);
    const detail = oneLine(words) === question ? '' : clipStart(words, DETAIL_CHARACTERS);
    return {
      ...who,
      about: 'task',
      question,
      detail,
      choices: [],
      accepts_text: true,
      fingerprint: `${task.heard.at}`,
    };
  }
  if (hold?.reason === 'delivery_unknown') {
    const question = 'A prompt for this task was typed, and nothing shows that it arrived. Look at its pane.';
    const choices = [
      { id: 'again', label: 'Send it again' },
      { id: 'cancel', label: 'Cancel the task' },
    ];
    return { ...who, about: 'task', question, detail: title, choices, fingerprint: hold.about };
  }
  if (task.ending?.reason === 'concerns' && step === 'settled') {
    const open = listOpen(task);
    const more = open.length > LISTED_CONCERNS ? `\n\`clankie task show ${id} --json\` lists them all.` : '';
    const words = answer
      ? `The agent says:\n${clip(inert(answer).trim(), DETAIL_CHARACTERS / 4)}`
      : 'The agent says nothing.';
    return {
      ...who,
      about: 'task',
      question: `Accept ${plural(open.length, 'concern')} about ${id}?`,
      detail: `${listConcerns(open, LISTED_CONCERNS)}${more}\n\n${words}`,
      choices: [
        { id: 'back', label: 'Send it back' },
        { id: 'accept', label: 'Accept' },
      ],
      fingerprint: `concerns ${commit} ${task.ending.at}`,
    };
  }
  if (landing?.phase !== 'asked' || step !== 'settled') return undefined;
  const detail = [
    title,
    check ? `Verified at ${commit?.slice(0, 12)} by: ${oneLine(check, 300)}` : 'It has no check.',
    ...(landing.cargo.tasks.length > 0
      ? [`It brings along ${landing.cargo.tasks.join(', ')}, which it is built on.`]
      : []),
    `${plural(landing.cargo.fileCount, 'file')}: ${listPaths(landing.cargo.files)}`,
    ...(strays.length > 0 ? [`Ignored by Git, so not in the commit: ${listPaths(strays)}`] : []),
  ].join('\n');
  return {
    ...who,
    about: 'landing',
    question: landing.asPullRequest ? `Open a pull request for ${id}, against ${base}?` : `Land ${id} on ${base}?`,
    detail,
    choices: [
      { id: 'yes', label: landing.asPullRequest ? 'Open it' : 'Land it' },
      { id: 'no', label: 'Not now' },
    ],
    fingerprint: `${commit} ${landing.at}`,
  };
}

export function actOnAnswer(task: Task, { about }: OpenDecision, choice: Choice, caller: Caller): Task {
  if (about === 'task' && task.step === 'asking') return revise(task, `The answer to your question:\n${choice.label}`);
  if (about === 'task' && task.ending?.reason === 'concerns') {
    if (choice.id === 'back')
      return revise(task, `These were not accepted. Undo them.\n${writeConcerns(listOpen(task))}`);
    if (caller.turnId)
      throw new ClankieError('forbidden', 'Only the owner can accept a concern.', {
        hint: 'Leave it for them, or send it back.',
      });
    return acceptConcerns(task, caller.id, Date.now());
  }
  if (about === 'task') return choice.id === 'again' ? sendAgain(task) : cancel(task, Date.now());
  if (caller.turnId) throw new ClankieError('forbidden', 'The captain cannot give itself the go-ahead to land.');
  if (choice.id === 'yes' && task.landing) return land(task, task.landing, true);
  const landing = task.landing && { ...task.landing, isUnattended: task.askedBy !== null };
  const refusal = new ClankieError('cancelled', 'The owner said not to land it now.', {
    hint: 'Leave it until they ask.',
  });
  return endLanding({ ...task, landing }, refusal.toJSON());
}
