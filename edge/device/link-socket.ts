import type * as z from 'zod';
import { ClankieError, messageOf } from '../../src/core/errors.ts';
import { parseInput } from '../../src/core/input.ts';
import { limits } from '../../src/core/limits.ts';
import { Topic } from '../../src/core/topic.ts';
import { withDeadline } from '../../src/core/waiting.ts';
import type { DevicePresence } from '../../src/integrations/edge/api.ts';
import {
  CLOSE,
  HEARTBEAT,
  LINK_HEADERS,
  type LinkRequestKind,
  type LinkRequests,
  type LinkResponses,
  linkResponses,
  parseObject,
  RENEW,
  type ToEdge,
  type ToLink,
  type Unanswered,
  unanswered,
} from '../../src/integrations/edge/protocol.ts';
import { newId } from '../secrets.ts';

/** Only the live socket has an attachment. */
type Attachment = { connectedAt: number; version: string | null };
/** `links` holds the ids of the last few link processes, oldest first. */
type History = { links: string[]; seenAt: number | null; isConnected: boolean };
type Waiter = {
  kind: LinkRequestKind;
  connectorId: string | undefined;
  characters: number;
  end(answer: ToEdge['answer']): void;
};

const HISTORY = 'history';
const REMEMBERED_LINKS = 50;
// Pauses are spaced out: if a long call outlasts one, that pause has only delayed the other calls.
const BETWEEN_PAUSES_MS = 60_000;
const SECONDS_TO_RETURN = { [CLOSE.leaving]: 0, [CLOSE.revoked]: 0, [CLOSE.renewing]: limits.linkHoldSeconds };

/** A device's live socket and its open requests. Only an idle object hibernates, so no request is lost to that. */
export class LinkSocket {
  readonly #state: DurableObjectState;
  readonly #waiters = new Map<string, Waiter>();
  readonly #connected = new Topic();
  #expectedUntil = 0;
  /** Until then new calls wait, so that the open ones can end and the link can be renewed. */
  #pausedUntil = 0;

  constructor(state: DurableObjectState) {
    this.#state = state;
    state.setWebSocketAutoResponse(new WebSocketRequestResponsePair(HEARTBEAT.ping, HEARTBEAT.pong));
    // A deployment or restart closes every socket without a close event.
    if (!this.#findSocket() && this.#history.isConnected) this.#noteEnd(CLOSE.stale, this.#history.seenAt);
  }

  /** Drops a socket that has missed its heartbeats, so that no call is sent to a dead peer. */
  get socket(): WebSocket | undefined {
    const socket = this.#findSocket();
    if (!socket || Date.now() - this.#lastHeardAt(socket) < limits.linkSilenceSeconds * 1000) return socket;
    this.drop(socket, CLOSE.stale);
    return undefined;
  }

  /** A link that has just been cut, or is being renewed, is likely to be back in a moment. */
  async waitForReconnect(): Promise<void> {
    const left = () => (this.socket ? this.#pausedUntil : this.#expectedUntil) - Date.now();
    while (left() > 0) await withDeadline(left(), new AbortController().signal, (scope) => this.#connected.next(scope));
  }

  /** A new link process replaces all earlier ones for good. Order of arrival decides, not the device's clock. */
  accept({ headers }: Request): Response {
    const id = headers.get(LINK_HEADERS.link)?.slice(0, 64) ?? '';
    const { links } = this.#history;
    const isReturning = links.at(-1) === id;
    if (!isReturning && links.includes(id)) return refuseLink(CLOSE.replaced);
    const old = this.#findSocket();
    if (old) this.drop(old, isReturning ? CLOSE.stale : CLOSE.replaced);

    const { 0: theirs, 1: ours } = new WebSocketPair();
    this.#state.acceptWebSocket(ours);
    const version = headers.get(LINK_HEADERS.version)?.slice(0, 40) ?? null;
    ours.serializeAttachment({ connectedAt: Date.now(), version } satisfies Attachment);
    const known = isReturning ? links : [...links, id].slice(-REMEMBERED_LINKS);
    this.#history = { links: known, seenAt: Date.now(), isConnected: true };
    this.#pausedUntil = 0;
    this.#send({ kind: 'welcome' });
    this.#connected.publish();
    return new Response(null, { status: 101, webSocket: theirs });
  }

  /** Closes the socket, and ignores whatever else it sends. */
  drop(socket: WebSocket, code: number): void {
    if (!socket.deserializeAttachment()) return;
    this.#noteEnd(code, this.#lastHeardAt(socket));
    socket.serializeAttachment(null);
    try {
      // A client reports a close only when the connection ends, which waits for this object to go to sleep.
      if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ kind: 'close', code } satisfies ToLink));
      socket.close(code);
    } catch {
      // The socket is already closed.
    }
    for (const { end } of this.#waiters.values()) end(cutOff('The link to the device was cut before it answered.'));
  }

  receive(socket: WebSocket, message: string | ArrayBuffer): void {
    if (!socket.deserializeAttachment()) return;
    if (message === RENEW) {
      if (this.#waiters.size === 0) this.drop(socket, CLOSE.renewing);
      else if (Date.now() > this.#pausedUntil + BETWEEN_PAUSES_MS)
        this.#pausedUntil = Date.now() + limits.edgeGraceSeconds * 1000;
      return;
    }
    const frame = parseObject(message);
    const waiter = typeof frame?.id === 'string' ? this.#waiters.get(frame.id) : undefined;
    // An unreadable frame may have been any request's answer, so fail them all.
    if (!frame) this.drop(socket, CLOSE.garbled);
    else waiter?.end(readAnswer(waiter.kind, frame.answer));
  }

  /** Each kind has its own quota, so that a stranger's webhooks cannot crowd out calls. */
  canAsk(kind: LinkRequestKind): boolean {
    const open = [...this.#waiters.values()].filter((each) => each.kind === kind);
    const characters = open.reduce((sum, each) => sum + each.characters, 0);
    return this.socket !== undefined && open.length < limits.edgeOpenCalls && characters < limits.edgeOpenCharacters;
  }

  /** Call only when `canAsk` allows. It never throws. */
  ask<K extends LinkRequestKind>(
    kind: K,
    question: LinkRequests[K],
    seconds: number,
  ): Promise<LinkResponses[K] | Unanswered> {
    return new Promise((resolve) => {
      const id = newId('q');
      const timer = setTimeout(() => end(cutOff(`The device did not answer within ${seconds} s.`)), seconds * 1000);
      const watch = setInterval(() => this.socket, limits.linkHeartbeatSeconds * 1000);
      const end = (answer: ToEdge['answer']) => {
        clearTimeout(timer);
        clearInterval(watch);
        this.#waiters.delete(id);
        resolve(answer as LinkResponses[K] | Unanswered);
      };
      const text = JSON.stringify({ kind, id, ...question });
      const connectorId = 'connector' in question ? question.connector.id : undefined;
      this.#waiters.set(id, { kind, connectorId, characters: text.length, end });
      this.#sendText(text);
    });
  }

  /** Fails a connector's open calls, and asks the device to cancel those that have not begun. */
  cancel(connectorId: string, error: ClankieError): void {
    for (const [id, waiter] of this.#waiters) {
      if (waiter.connectorId !== connectorId) continue;
      waiter.end({ error: error.toJSON(), delivery_state: 'delivery_unknown' });
      this.#send({ kind: 'cancel', id });
    }
  }

  describe(): DevicePresence {
    const { socket } = this;
    const seenAt = socket ? this.#lastHeardAt(socket) : this.#history.seenAt;
    return {
      connection: socket ? 'online' : 'offline',
      last_seen_at: seenAt ? new Date(seenAt).toISOString() : null,
      link_version: socket?.deserializeAttachment().version ?? null,
    };
  }

  get #history(): History {
    return this.#state.storage.kv.get<History>(HISTORY) ?? { links: [], seenAt: null, isConnected: false };
  }

  set #history(history: History) {
    this.#state.storage.kv.put(HISTORY, history);
  }

  #noteEnd(code: number, seenAt: number | null): void {
    this.#expectedUntil = Date.now() + (SECONDS_TO_RETURN[code] ?? limits.edgeGraceSeconds) * 1000;
    this.#history = { ...this.#history, seenAt, isConnected: false };
  }

  #findSocket(): WebSocket | undefined {
    return this.#state.getWebSockets().find((each) => each.deserializeAttachment());
  }

  #send(frame: ToLink): void {
    this.#sendText(JSON.stringify(frame));
  }

  #sendText(text: string): void {
    const socket = this.#findSocket();
    try {
      socket?.send(text);
    } catch {
      if (socket) this.drop(socket, CLOSE.stale);
    }
  }

  #lastHeardAt(socket: WebSocket): number {
    const { connectedAt }: Attachment = socket.deserializeAttachment();
    return this.#state.getWebSocketAutoResponseTimestamp(socket)?.getTime() ?? connectedAt;
  }
}

export function refuseLink(code: number): Response {
  const { 0: theirs, 1: ours } = new WebSocketPair();
  ours.accept();
  ours.close(code);
  return new Response(null, { status: 101, webSocket: theirs });
}

function readAnswer(kind: LinkRequestKind, answer: unknown): ToEdge['answer'] {
  const schema: z.ZodType<ToEdge['answer']> = 'error' in Object(answer) ? unanswered : linkResponses[kind];
  try {
    return parseInput(schema, answer);
  } catch (error) {
    const hint = 'Run the same version of Clankie at the Edge and on the device.';
    const failure = new ClankieError('internal', `The device's answer cannot be read. ${messageOf(error)}`, { hint });
    return { error: failure.toJSON(), delivery_state: 'delivery_unknown' };
  }
}

const cutOff = (message: string): Unanswered => ({
  error: new ClankieError('device_offline', message).toJSON(),
  delivery_state: 'delivery_unknown',
});
