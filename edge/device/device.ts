import { DurableObject } from 'cloudflare:workers';
import type { DeliveryState } from '../../src/core/delivery-states.ts';
import { ClankieError } from '../../src/core/errors.ts';
import { limits } from '../../src/core/limits.ts';
import type { DevicePresence } from '../../src/integrations/edge/api.ts';
import {
  CLOSE,
  type LinkRequests,
  type LinkResponses,
  type RelayedResult,
} from '../../src/integrations/edge/protocol.ts';
import { migrate } from '../format.ts';
import { revoked } from '../hub/connectors.ts';
import { LinkSocket, refuseLink } from './link-socket.ts';
import { updateFromCall, updateFromLedger } from './receipt-updates.ts';
import { type EdgeReceipt, EdgeReceipts } from './receipts.ts';

/** `error` is a failure as JSON. */
type Outcome = { result: RelayedResult } | { error: string; delivery_state: DeliveryState; receiptId?: string };

const REVOKED = 'revoked';
const LOOK_UP_SECONDS = 5;

/** One computer's link, and the receipts of what was sent over it. A call is never sent twice. */
export class Device extends DurableObject<unknown> {
  readonly #link: LinkSocket;
  readonly #receipts = new EdgeReceipts(this.ctx.storage.sql);
  // For a call that was admitted just before its connector was revoked.
  readonly #disconnected = new Set<string>();

  constructor(state: DurableObjectState, env: unknown) {
    super(state, env);
    migrate(state.storage, 'device');
    this.#link = new LinkSocket(state);
  }

  override async fetch(request: Request): Promise<Response> {
    if (this.ctx.storage.kv.get(REVOKED)) return refuseLink(CLOSE.revoked);
    const response = this.#link.accept(request);
    for (const receipt of this.#receipts.listOpen()) void this.#settle(receipt, limits.edgeCallSeconds);
    return response;
  }

  override webSocketMessage(socket: WebSocket, message: string | ArrayBuffer): void {
    this.#link.receive(socket, message);
  }

  override webSocketClose(socket: WebSocket, code: number): void {
    this.#link.drop(socket, code === CLOSE.leaving ? code : CLOSE.stale);
  }

  override webSocketError(socket: WebSocket): void {
    this.#link.drop(socket, CLOSE.stale);
  }

  async call(call: LinkRequests['call']): Promise<Outcome> {
    const { connector, key } = call;
    const findReceipt = () => (key ? this.#receipts.find(connector.id, 'key', key) : undefined);
    // The delivery state is the key's, so it covers earlier calls with the same key.
    const report = (error: object, otherwise: DeliveryState): Outcome => {
      const { delivery_state = otherwise, id } = findReceipt() ?? {};
      return { error: JSON.stringify(error), delivery_state, receiptId: id };
    };
    await this.#link.waitForReconnect();
    const refusal = this.#findRefusal(connector.id);
    if (refusal) return report(refusal, 'not_delivered');

    const before = findReceipt();
    const receipt = key ? this.#receipts.open(connector, key, before) : undefined;
    const answer = await this.#link.ask('call', call, limits.edgeCallSeconds);
    if (receipt) {
      const update = updateFromCall(answer, before);
      if (update) this.#receipts.settle(receipt, update);
      else void this.#settle(receipt, limits.edgeCallSeconds);
    }
    return 'result' in answer ? answer : report(answer.error, answer.delivery_state);
  }

  /** Returns JSON. If the outcome is still open, the device is asked first. */
  async showReceipt(connectorId: string, id: string): Promise<string | undefined> {
    const known = this.#receipts.find(connectorId, 'id', id);
    const isOpen = known && ['queued', 'delivery_unknown'].includes(known.delivery_state);
    if (isOpen) await this.#settle(known, LOOK_UP_SECONDS);
    const receipt = this.#receipts.find(connectorId, 'id', id);
    if (!receipt) return undefined;
    const { key, delivery_state, device_receipt_id, late_result } = receipt;
    const late = JSON.parse(late_result ?? 'null');
    return JSON.stringify({ id, key, delivery_state, device_receipt_id, late_result: late });
  }

  async hook(delivery: LinkRequests['hook']): Promise<LinkResponses['hook'] | undefined> {
    await this.#link.waitForReconnect();
    if (!this.#link.canAsk('hook')) return undefined;
    const answer = await this.#link.ask('hook', delivery, limits.edgeAnswerSeconds);
    return 'error' in answer ? undefined : answer;
  }

  presence(): DevicePresence {
    return this.#link.describe();
  }

  cutOff(connectorId: string): void {
    this.#disconnected.add(connectorId);
    this.#link.cancel(connectorId, revoked());
  }

  revoke(): void {
    this.ctx.storage.kv.put(REVOKED, true);
    this.#receipts.dropResults();
    if (this.#link.socket) this.#link.drop(this.#link.socket, CLOSE.revoked);
  }

  #findRefusal(connectorId: string): ClankieError | undefined {
    if (this.#disconnected.has(connectorId)) return revoked();
    if (this.#link.canAsk('call')) return undefined;
    if (!this.#link.socket) return new ClankieError('device_offline', 'The device is offline, so this was not sent.');
    const hint = 'Wait for some of them to end.';
    const message = `A device takes ${limits.edgeOpenCalls} calls at once, of ${limits.edgeOpenCharacters} characters in all.`;
    return new ClankieError('limit_exceeded', message, { hint });
  }

  /** Asks the device's ledger what became of a key. With no answer, the receipt stays as it is. */
  async #settle(receipt: EdgeReceipt, seconds: number): Promise<void> {
    if (!this.#link.canAsk('settle')) return;
    const connector = { id: receipt.connector_id, name: receipt.connector_name, grants: ['read' as const] };
    const update = updateFromLedger(await this.#link.ask('settle', { connector, key: receipt.key }, seconds), receipt);
    if (update) this.#receipts.settle(receipt, update);
  }
}
