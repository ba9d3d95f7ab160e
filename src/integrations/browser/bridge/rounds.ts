import { createHash } from 'node:crypto';
import type { Dispatcher } from '../../../core/dispatcher.ts';
import { ClankieError } from '../../../core/errors.ts';
import { limits } from '../../../core/limits.ts';
import type { Log } from '../../../core/log.ts';
import type { Mcp } from '../../mcp/assemble.ts';
import type { BoundChat, Chats } from '../chats.ts';
import { type ChatMessage, type ChatMessages, newMessage } from '../messages.ts';
import { parseCalls } from './parse.ts';

type Parts = {
  chats: Chats;
  messages: ChatMessages;
  dispatcher: Dispatcher;
  runTool: Mcp['runTool'];
  log: Log;
  signal: AbortSignal;
};

/** A round is one reply's calls. It is stored before any of them runs, so a restart takes it up again. */
export class BridgeRounds {
  readonly #parts: Parts;
  readonly #running = new Set<string>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Call inside a transaction. `turn` names what the reply answers. Gives the round's key, if it has calls. */
  add(chat: BoundChat, turn: string, blocks: string[]): string | null {
    const { chats, messages } = this.#parts;
    if (!chat.bridge) throw new ClankieError('forbidden', 'The bridge is off in this conversation.');
    // The same calls in answer to the same message are one round, from a second tab or a regenerated reply too.
    const digest = createHash('sha256').update(JSON.stringify([chat.id, chat.address, turn, blocks]));
    const id = `m_${digest.digest('hex').slice(0, 16)}`;
    if (messages.find(id)) return id;
    const said = messages.listLatest(chat.id, limits.bridgeRounds).map(({ text }) => text);
    const requests = parseCalls(blocks, said);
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

  /** Works on the chat's oldest unwritten message, unless that is under way. */
  advance({ id }: BoundChat): void {
    const { messages, log, signal } = this.#parts;
    const message = messages.listOpen(id).find(({ state }) => state === 'running');
    if (!message || this.#running.has(id)) return;
    this.#running.add(id);
    void this.#write(message)
      .catch((error) => signal.aborted || log.error({ err: error }, 'cannot run a round of the bridge'))
      .finally(() => this.#running.delete(id));
  }

  async #write(message: ChatMessage): Promise<void> {
    const { chats, messages, signal } = this.#parts;
    const { runRound, writePrimer } = await import('./tools.ts');
    const isWanted = () => !signal.aborted && messages.find(message.id)?.state === 'running';
    const chatNow = () => (isWanted() ? chats.find(message.chat) : undefined);
    const chat = chatNow();
    if (!chat) return;
    const text =
      message.kind === 'primer' ? writePrimer(chat, message.id) : await runRound(message, chatNow, this.#parts);
    if (isWanted()) messages.save({ ...message, state: 'queued', text, requests: undefined });
  }
}
