import { constants } from 'node:os';
import { escapeControls } from '../core/text.ts';
import type { UnsentMessage } from './outbox.ts';

export type ConsoleExit = { code: number; crash?: unknown };

const SIGNALS = ['SIGINT', 'SIGQUIT', 'SIGTERM'] as const;

/** Turns every kind of exit into one promise, so that the terminal is always restored. */
export function watchForExit(): { ended: Promise<ConsoleExit>; leave(): void } {
  const { promise, resolve } = Promise.withResolvers<ConsoleExit>();
  for (const signal of SIGNALS) process.once(signal, () => resolve({ code: 128 + constants.signals[signal] }));
  const crash = (error: unknown) => resolve({ code: 1, crash: error });
  process.on('uncaughtException', crash).on('unhandledRejection', crash);
  // The terminal has closed. The CLI's own handler would exit at once, perhaps in the middle of a restart.
  const hangUp = () => resolve({ code: 128 + constants.signals.SIGHUP });
  // SIGHUP can come twice, from the shell and from the kernel.
  process.on('SIGHUP', hangUp);
  process.stdout.removeAllListeners('error').on('error', hangUp);
  process.stdin.on('error', hangUp).on('end', hangUp);
  return { ended: promise, leave: () => resolve({ code: 0 }) };
}

type ExitFacts = { crash?: unknown; isServiceRunning: boolean; unsent: UnsentMessage[]; draft: string };

/** Printed after the console closes. It includes unsent text, so that none is lost. */
export function describeExit({ crash, isServiceRunning, unsent, draft }: ExitFacts): string {
  const paragraphs = [
    crash !== undefined && `The console crashed: ${crash instanceof Error ? crash.stack : crash}`,
    ...unsent.map(({ draft: { text }, mayHaveArrived }) =>
      mayHaveArrived ? `Perhaps not sent (\`clankie history\` shows):\n${text}` : `Not sent:\n${text}`,
    ),
    draft.trim() && `Your draft:\n${draft}`,
    isServiceRunning && 'Clankie goes on. `clankie` opens the console again.',
  ];
  return paragraphs.map((text) => (text ? `${escapeControls(text)}\n` : '')).join('');
}
