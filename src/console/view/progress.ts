import { oneLine } from '../../core/text.ts';
import type { ConsoleChat } from '../chat.ts';
import { SEPARATOR } from './lines.ts';
import { accent, dim } from './theme.ts';

export const SPIN_MS = 160;

const FRAMES = '⠋⠙⠸⠴⠦⠇';
const MOST_LISTED = 3;
const ROOM_FOR_KEYS = 72;

const spinner = (): string => accent(FRAMES.charAt(Math.floor(performance.now() / SPIN_MS) % FRAMES.length));

/** What the running turn is doing, and the messages that wait behind it. */
export function drawProgress({ transcript, outbox }: ConsoleChat, isUp: boolean, width: number) {
  const { running, activity, partial } = transcript;
  const turns = [...transcript.turns.values()];
  const waiting = [
    ...turns.flatMap(({ state, steer, text }) =>
      state === 'queued' ? describeWaiting(steer && running ? 'steering' : 'queued', text) : [],
    ),
    ...outbox.waiting.flatMap(({ draft: { text } }) =>
      // The feed can report a turn before `turn.start` has returned.
      isUp && turns.some((turn) => turn.text === text) ? [] : describeWaiting(isUp ? 'sending' : 'not sent yet', text),
    ),
  ];
  if (waiting.length > MOST_LISTED + 1)
    waiting.splice(MOST_LISTED, Infinity, dim(`  and ${waiting.length - MOST_LISTED} more`));
  if (!running || !isUp) return waiting;
  const current = oneLine(activity ?? (partial ? 'writing' : 'thinking'));
  const keys = width < ROOM_FOR_KEYS ? ['Esc interrupts'] : ['Esc interrupts', 'Enter steers', 'Ctrl+Q queues'];
  return [[`${spinner()} ${current}`, ...keys.map(dim)].join(SEPARATOR), ...waiting];
}

const describeWaiting = (state: string, text: string) => `${dim(`› ${state}:`)} ${oneLine(text.slice(0, 1000), 300)}`;
