import type { Caller, Grant } from '../core/callers.ts';
import { INBOX_CONVERSATION } from '../core/inbox-isolation.ts';
import type { Ledger } from '../core/ledger.ts';
import { limits } from '../core/limits.ts';
import { clip, toPromptJson } from '../core/text.ts';
import type { Settings } from '../settings/schema.ts';
import type { Conversations } from './conversations.ts';
import { PI_TOOL_GRANTS } from './pi-tools.ts';
import { keyPrefix } from './tool-keys.ts';
import { type StoredTurn, type Turns, UNFINISHED } from './turns.ts';

const RESULT_CHARACTERS = 300;
const LEAST_ROOM = 100;
const MORE = 'There was more, which does not fit here. `clankie history` has it.';

type Parts = {
  settings: Settings;
  ledger: Ledger;
  turns: Turns;
  conversations: Conversations;
  summarise(turn: StoredTurn): string;
};

/** What a turn begins with: who it acts as, and what the model is told. */
export class TurnInputs {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** A turn that the owner did not start runs on agents' words, so it gets no shell. Nor does an id that is no turn's. */
  callerFor(turnId: string): Caller {
    const { settings, turns } = this.#parts;
    const turn = turns.find(turnId);
    if (turn?.conversation === INBOX_CONVERSATION)
      return { id: 'captain', grants: ['read'], turnId, conversation: INBOX_CONVERSATION };
    const grants: Grant[] = ['read', 'agents'];
    if (turn?.origin === 'owner' || settings['captain.shellWhenWoken']) grants.push('files', 'shell');
    if (settings['captain.mayAnswer']) grants.push('approve');
    return { id: 'captain', grants, turnId, conversation: turn?.conversation };
  }

  textFor(turn: StoredTurn): string {
    const { turns, summarise } = this.#parts;
    if (!turn.heard) return turn.origin === 'wake' ? summarise(turn) : turn.text;
    const unheard = turns.listOpen(turn.conversation).filter(({ joined, heard }) => joined === turn.id && !heard);
    return writeNote([
      'The service crashed during this turn, and is back. Go on from where you were, and repeat nothing that was done.',
      ...this.#account(turn),
      ...tellNewest(unheard.reverse(), ({ text }) => ({ lead: 'The owner had just added: ', words: text })),
    ]);
  }

  /** What the model must be told about earlier turns that ended without it knowing. */
  catchUpFor(conversation: string): string | undefined {
    const lines = tellNewest(this.#parts.turns.listUnreported(conversation), (turn) => {
      const code = turn.error?.code;
      if (!turn.heard)
        return { lead: `The owner wrote this earlier, and it got no answer (${code}): `, words: turn.text };
      const what = code === 'turn_cut_short' ? 'The service stopped' : 'Clankie failed';
      return { lead: [`${what} during the previous turn.`, ...this.#account(turn)].join('\n') };
    });
    return lines.length > 0 ? writeNote(lines) : undefined;
  }

  /** What became of the calls of a turn that was cut short. */
  #account({ id }: StoredTurn): string[] {
    const { ledger, conversations } = this.#parts;
    const receipts = ledger
      .listByKey('captain', keyPrefix(id))
      .map(({ id, operation, delivery_state, outcome }) =>
        toPromptJson({ receipt: id, operation, delivery_state, result: outcome && shorten(outcome) }),
      );
    const unfinished = conversations
      .ofTurn(id)
      .flatMap(({ tool, text }) =>
        tool && text === UNFINISHED && Object.hasOwn(PI_TOOL_GRANTS, tool.name) ? tool : [],
      )
      .map(
        ({ name, input }) =>
          `This ${name} call had not finished. Its outcome is unknown, so look before you repeat it: ${toPromptJson(clip(input, RESULT_CHARACTERS))}`,
      );
    const made =
      receipts.length > 0
        ? ['These are the receipts of its changes. A call with no receipt changed nothing.', ...receipts]
        : ['None of its calls to Clankie changed anything.'];
    return [...made, ...unfinished];
  }
}

/** Takes turns newest first, and gives a line for each that fits, oldest first. Only the owner's `words` are cut. */
function tellNewest(
  turns: Iterable<StoredTurn>,
  tell: (turn: StoredTurn) => { lead: string; words?: string },
): string[] {
  const lines: string[] = [];
  let room: number = limits.catchUpCharacters;
  for (const turn of turns) {
    if (room < LEAST_ROOM) return [MORE, ...lines];
    const { lead, words } = tell(turn);
    const kept = words && clipForQuoting(words, room - lead.length);
    const line = kept ? lead + toPromptJson(kept) : lead;
    lines.unshift(line);
    if (kept !== words) return [MORE, ...lines];
    room -= line.length + 1;
  }
  return lines;
}

// Quoting can make a text six times as long.
function clipForQuoting(text: string, room: number): string {
  let kept = clip(text, Math.max(room, 1));
  for (let size = toPromptJson(kept).length; size > room && kept.length > 1; size = toPromptJson(kept).length)
    kept = clip(kept, Math.max(Math.floor((kept.length * room) / size), 1));
  return kept;
}

const writeNote = (lines: string[]) => `<note from="clankie">\n${lines.join('\n')}\n</note>`;

const shorten = (json: string): unknown =>
  json.length > RESULT_CHARACTERS ? clip(json, RESULT_CHARACTERS) : JSON.parse(json);
