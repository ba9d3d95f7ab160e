// What a link's answers prove about a key. An answer that proves nothing gives no update.
import { limits } from '../../src/core/limits.ts';
import {
  deliveryState,
  documentOf,
  type LinkResponses,
  type Unanswered,
} from '../../src/integrations/edge/protocol.ts';
import type { EdgeReceipt, ReceiptUpdate } from './receipts.ts';

/** `before` is the key's receipt from before this call was sent. */
export function updateFromCall(
  answer: LinkResponses['call'] | Unanswered,
  before: EdgeReceipt | undefined,
): ReceiptUpdate | undefined {
  const isFirst = (before?.delivery_state ?? 'not_delivered') === 'not_delivered';
  const notDelivered: ReceiptUpdate | undefined = isFirst ? { delivery_state: 'not_delivered' } : undefined;
  if ('error' in answer) return answer.delivery_state === 'not_delivered' ? notDelivered : undefined;

  const document = documentOf(answer.result);
  const { receipt_id, pending, result } = document;
  if (pending) return undefined;
  if (receipt_id === undefined) return notDelivered;
  // Through `herdr_call`, a prompt's receipt is one level down.
  const { delivery_state = 'delivered' } = Object(result).id === receipt_id ? Object(result) : document;
  const state = deliveryState.safeParse(delivery_state).data;
  return state && typeof receipt_id === 'string' ? { delivery_state: state, device_receipt_id: receipt_id } : undefined;
}

export function updateFromLedger(
  answer: LinkResponses['settle'] | Unanswered,
  asked: EdgeReceipt,
): ReceiptUpdate | undefined {
  if ('error' in answer) return undefined;
  // A ledger that has lost a key which it once had, as by a restore, has not undone the change.
  if (!answer.receipt && asked.device_receipt_id) return undefined;
  const late = answer.result && JSON.stringify(documentOf(answer.result));
  const fits = late && new TextEncoder().encode(late).length <= limits.mcpResultBytes;
  return {
    delivery_state: answer.receipt?.delivery_state ?? 'not_delivered',
    device_receipt_id: answer.receipt?.id,
    late_result: fits ? late : undefined,
  };
}
