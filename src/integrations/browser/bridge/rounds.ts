import { hash } from 'node:crypto';
import { ClankieError } from '../../../core/errors.ts';
import { limits } from '../../../core/limits.ts';
import type { Uses } from '../../shared/context.ts';
import type { BoundChat } from '../chats.ts';
import { type ChatMessage, newMessage } from '../messages.ts';
import type { ChatTables } from '../tables.ts';
import { parseCalls } from './parse.ts';
import { type BridgeDependencies, runRound, writePrimer } from './tools.ts';

type Dependencies = BridgeDependencies & Uses<'log'> & ChatTables;

export type BridgeRounds = ReturnType<typeof createBridgeRounds>;

/** A round is one reply's calls. It is stored before any of them runs, so a restart takes it up again. */
export function createBridgeRounds(deps: Dependencies) {
  const { chats, messages, log, signal } = deps;
  const running = new Set<string>();

  /** Call inside a transaction. `turn` identifies what the reply answers. Returns the round's id, if it has calls. */
  function add(chat: BoundChat, turn: string, blocks: string[]): string | null {
    if (!chat.bridge) throw new ClankieError('forbidden', 'The bridge is off in this conversation.');
    // The same calls in answer to the same message are one round, from a second tab or a regenerated reply too.
    const id = `m_${hash('sha256', JSON.stringify([chat.id, chat.address, turn, blocks])).slice(0, 16)}`;
    if (messages.find(id)) return id;
    const posted = messages.listLatest(chat.id, limits.bridgeRounds).map(({ text }) => text);
    const requests = parseCalls(blocks, posted);
    if (requests.length === 0) return null;
    const waiting = messages.listOpen(chat.id).filter(({ kind }) => kind === 'result');
    if (Math.max(chat.rounds, waiting.length) >= limits.bridgeRounds)
      throw new ClankieError('limit_exceeded', `The bridge has run ${limits.bridgeRounds} rounds in a row.`);
    messages.save({ ...newMessage(chat.id, 'result', id), state: 'running', requests });
    const { rounds } = chats.update(chat.id, { rounds: chat.rounds + 1 });
    if (rounds === limits.bridgeRounds)
      chats.alert(chat, `has run ${rounds} rounds of tools. Write in it to allow more.`);
    return id;
  }

  /** Starts writing the chat's oldest unwritten message, unless one is being written. */
  function advance({ id }: BoundChat): void {
    const message = messages.listOpen(id).find(({ state }) => state === 'running');
    if (!message || running.has(id)) return;
    running.add(id);
    void write(message)
      .catch((error) => signal.aborted || log.error({ err: error }, 'cannot run a round of the bridge'))
      .finally(() => running.delete(id));
  }

  async function write(message: ChatMessage): Promise<void> {
    const isWanted = () => !signal.aborted && messages.find(message.id)?.state === 'running';
    const chatNow = () => (isWanted() ? chats.find(message.chat) : undefined);
    const chat = chatNow();
    if (!chat) return;
    const text = message.kind === 'primer' ? writePrimer(chat, message.id) : await runRound(message, chatNow, deps);
    if (isWanted()) messages.save({ ...message, state: 'queued', text, requests: undefined });
  }

  return { add, advance };
}
