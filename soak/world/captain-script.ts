import type { ChatMessage, ModelReply, ModelRequest, ScriptResult } from '../../testkit/model.ts';
import { textOf } from '../../testkit/model.ts';
import { sleep } from '../waiting.ts';

const CHARACTERS_PER_TOKEN = 4;

/** A line of a wake, or a tool's result, about one task or prompt. */
export type Line = {
  state?: string;
  outcome?: string | null;
  answer?: string | null;
  commit?: string | null;
  delivery_state?: string;
};

export type Order = { mark: string; tool: 'tell' | 'task_add'; args: object };

/**
 * The captain's model, and what it has been told. It carries out the owner's orders, and acknowledges wakes. It repeats
 * an order's call unless its conversation shows that the call was made, so what Clankie forgets arrives twice.
 */
export class CaptainScript {
  /** The id of the task or receipt that each order made. */
  readonly made = new Map<string, string>();
  readonly #reported = new Map<string, Line[]>();
  readonly #read = new Set<string>();

  linesAbout(id: string): Line[] {
    return this.#reported.get(id) ?? [];
  }

  readonly answer = async (request: ModelRequest): Promise<ScriptResult> => {
    // Long enough for a kill to fall inside a turn.
    await sleep(60);
    // pi summarises a conversation by the count that the provider gives, so a fixed one would let it grow for ever.
    const usage = { input: Math.ceil(JSON.stringify(request.body).length / CHARACTERS_PER_TOKEN) };
    // A request for a summary quotes old wakes, and that is not being woken.
    return {
      ...(request.toolNames.length > 0 ? this.#takeTurn(request) : { text: 'Orders were carried out.' }),
      usage,
    };
  };

  #takeTurn({ messages, aborted }: ModelRequest): ModelReply {
    const turnAt = messages.findLastIndex(({ role, tool_calls }) => role === 'assistant' && !tool_calls?.length) + 1;
    if (!aborted) for (let at = turnAt; at < messages.length; at++) this.#record(messages[at], at);

    const order = messages.slice(turnAt).map(orderIn).findLast(Boolean);
    if (!order) return { text: 'Noted.' };
    const since = messages.slice(messages.findIndex((each) => orderIn(each)?.mark === order.mark));
    const id = since.map(findMade).find(Boolean);
    if (id) this.made.set(order.mark, id);
    const isWoken = textOf(messages.at(-1)).startsWith('<wake ');
    if (id || isWoken || messages.at(-1)?.role === 'tool') return { text: id ? 'Done.' : 'Not done.' };
    return { tools: [{ name: order.tool, args: order.args }] };
  }

  #record(message: ChatMessage | undefined, at: number): void {
    for (const line of jsonLinesIn(message)) {
      const id = line.task ?? line.prompt ?? line.id;
      const place = `${at} ${JSON.stringify(line)}`;
      if (!id || this.#read.has(place)) continue;
      this.#read.add(place);
      this.#reported.set(id, [...this.linesAbout(id), line]);
    }
  }
}

export const writeOrder = (order: Order): string => `Order: ${JSON.stringify(order)}`;

function orderIn(message: ChatMessage): Order | undefined {
  const found = message.role === 'user' && /^Order: (\{.*})/.exec(textOf(message))?.[1];
  return found ? JSON.parse(found) : undefined;
}

/** From a tool's result, or from the receipts in a note after a crash. */
const findMade = (message: ChatMessage) =>
  jsonLinesIn(message)
    .map(({ id, receipt, result }) => id ?? (receipt && result))
    .find(Boolean);

type Fields = Line & Partial<Record<'id' | 'task' | 'prompt' | 'receipt' | 'result', string>>;

function jsonLinesIn(message: ChatMessage | undefined): Fields[] {
  if (message?.role !== 'user' && message?.role !== 'tool') return [];
  const lines = textOf(message)
    .replace(/<census>.*?<\/census>/s, '')
    .split('\n');
  return lines.flatMap((line) => (line.startsWith('{"') ? JSON.parse(line) : []));
}
