import type { AgentScreen, OwnStatus } from '../agents/kind.ts';
import { type AgentStatus, type Evidence, toStatus } from './fleet.ts';
import type { LastTurn } from './last-turn.ts';

/** How long the screen must look idle before a turn with no recorded ending counts as over. */
const SILENT_ENDING_MS = 5000;
/** The same, after an error that the agent might still retry. */
const PROVISIONAL_ENDING_MS = 1500;

/** Agents animate while they work, so an unrecognised screen counts as idle once it is unchanged this long. */
export const STILL_MS = 5000;
/** An unrecognised screen that is unchanged this long in mid-turn is taken for a dialog. */
const UNKNOWN_DIALOG_MS = 60_000;

export type StatusInputs = {
  herdrStatus: string;
  /** herdr's status is a guess from the screen, or older than the records, and not the agent's own report. */
  isHerdrDoubtful: boolean;
  screen: AgentScreen | undefined;
  own: OwnStatus | undefined;
  turn: LastTurn | undefined;
  /** How long the screen and the records have been unchanged. */
  unchangedMs: number;
  /** How long `looksIdle` has held. */
  idleMs: number;
  /** A turn has ended, and the owner has not looked since. */
  isUnseen: boolean;
};

type ScreenInputs = Omit<StatusInputs, 'idleMs' | 'isUnseen'>;

export type InferredStatus = { status: AgentStatus; evidence: Evidence };

export function inferStatus(inputs: StatusInputs): InferredStatus {
  const { herdrStatus, screen, own, turn, isUnseen } = inputs;
  const fromHerdr: InferredStatus = { status: toStatus(herdrStatus), evidence: 'herdr_status' };
  const isReadable = screen !== undefined && screen.box !== 'unknown';
  const isOpen = turn !== undefined && (turn.ending === null || turn.ending.provisional);

  // No record shows a dialog, so here the screen comes first.
  if (screen?.dialog) return { status: 'blocked', evidence: 'screen' };
  if (own === 'waiting') return { status: 'blocked', evidence: 'records' };
  if (herdrStatus === 'blocked' && !(inputs.isHerdrDoubtful && (isReadable || own))) return fromHerdr;
  if (turn?.ending === null && isStillAndUnknown(inputs, UNKNOWN_DIALOG_MS))
    return { status: 'blocked', evidence: 'screen' };

  if (own === 'busy') return { status: 'working', evidence: 'records' };
  if (isOpen && inputs.idleMs < endingDelayMs(turn)) return { status: 'working', evidence: 'records' };
  if (screen?.busy) return { status: 'working', evidence: 'screen' };
  if (herdrStatus === 'working' && !(inputs.isHerdrDoubtful && (isReadable || turn))) return fromHerdr;

  if (!isReadable && !turn && !own) return fromHerdr;
  const status = herdrStatus === 'done' || isUnseen ? 'done' : 'idle';
  return { status, evidence: own || turn?.ending ? 'records' : 'screen' };
}

/** Whether the agent looks idle, apart from any open turn in its records. */
export function looksIdle(inputs: ScreenInputs): boolean {
  if (inputs.turn?.ending && isStillAndUnknown(inputs, STILL_MS)) return true;
  const { status, evidence } = inferStatus({ ...inputs, turn: undefined, idleMs: 0, isUnseen: false });
  // herdr reports any screen that it does not know as idle, which proves nothing.
  return (status === 'idle' || status === 'done') && evidence !== 'herdr_status';
}

const isStillAndUnknown = ({ screen, own, herdrStatus, unchangedMs }: ScreenInputs, ms: number) =>
  screen?.box === 'unknown' && !own && (herdrStatus === 'idle' || herdrStatus === 'done') && unchangedMs >= ms;

export const endingDelayMs = ({ ending }: Pick<LastTurn, 'ending'>): number =>
  ending ? PROVISIONAL_ENDING_MS : SILENT_ENDING_MS;
