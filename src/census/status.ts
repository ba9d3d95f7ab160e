import type { AgentScreen, OwnStatus } from '../agents/kind.ts';
import { type AgentStatus, type Evidence, toStatus } from './fleet.ts';
import type { LastTurn } from './last-turn.ts';

/** How long a screen must be at rest before a turn with no recorded ending counts as over. */
const SILENT_ENDING_MS = 5000;
/** The same, after an error that the agent might still retry. */
const PROVISIONAL_ENDING_MS = 1500;

/** Agents animate while they work, so a screen that is not recognised counts as at rest once it is still this long. */
export const STILL_MS = 5000;
/** Still for this long in the middle of a turn, such a screen is taken for a dialog. */
const UNKNOWN_DIALOG_MS = 60_000;

/** All that is known about what an agent is doing. */
export type StatusInputs = {
  herdrStatus: string;
  /** herdr's status is a guess from the screen, or older than the records. Otherwise the agent reported it. */
  isHerdrDoubtful: boolean;
  screen: AgentScreen | undefined;
  own: OwnStatus | undefined;
  turn: LastTurn | undefined;
  /** How long the screen and the records have not changed. */
  unchangedMs: number;
  /** How long `isAtRest` has held. */
  idleMs: number;
  /** A turn has ended, and the owner has not looked since. */
  isUnseen: boolean;
};

export type InferredStatus = { status: AgentStatus; evidence: Evidence };

export function inferStatus(signs: StatusInputs): InferredStatus {
  const { herdrStatus, screen, own, turn, isUnseen } = signs;
  const herdrs: InferredStatus = { status: toStatus(herdrStatus), evidence: 'herdr_status' };
  const isReadable = screen !== undefined && screen.box !== 'unknown';
  const isOpen = turn !== undefined && (turn.ending === null || turn.ending.provisional);

  // No record shows a dialog, so here the screen comes first.
  if (screen?.dialog) return { status: 'blocked', evidence: 'screen' };
  if (own === 'waiting') return { status: 'blocked', evidence: 'records' };
  if (herdrStatus === 'blocked' && !(signs.isHerdrDoubtful && (isReadable || own))) return herdrs;
  if (turn?.ending === null && isStillAndUnknown(signs, UNKNOWN_DIALOG_MS))
    return { status: 'blocked', evidence: 'screen' };

  if (own === 'busy') return { status: 'working', evidence: 'records' };
  if (isOpen && signs.idleMs < endingDelayMs(turn)) return { status: 'working', evidence: 'records' };
  if (screen?.busy) return { status: 'working', evidence: 'screen' };
  if (herdrStatus === 'working' && !(signs.isHerdrDoubtful && (isReadable || turn))) return herdrs;

  if (!isReadable && !turn && !own) return herdrs;
  const status = herdrStatus === 'done' || isUnseen ? 'done' : 'idle';
  return { status, evidence: own || turn?.ending ? 'records' : 'screen' };
}

/** Nothing but an open turn in the records says that the agent is busy. */
export function looksIdle(signs: Omit<StatusInputs, 'idleMs' | 'isUnseen'>): boolean {
  if (signs.turn?.ending && isStillAndUnknown(signs, STILL_MS)) return true;
  const { status, evidence } = inferStatus({ ...signs, turn: undefined, idleMs: 0, isUnseen: false });
  // herdr calls a screen that it does not know idle, which proves nothing.
  return (status === 'idle' || status === 'done') && evidence !== 'herdr_status';
}

const isStillAndUnknown = (
  { screen, own, herdrStatus, unchangedMs }: Omit<StatusInputs, 'idleMs' | 'isUnseen'>,
  ms: number,
) => screen?.box === 'unknown' && !own && (herdrStatus === 'idle' || herdrStatus === 'done') && unchangedMs >= ms;

export const endingDelayMs = ({ ending }: Pick<LastTurn, 'ending'>): number =>
  ending ? PROVISIONAL_ENDING_MS : SILENT_ENDING_MS;
