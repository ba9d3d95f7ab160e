import * as z from 'zod';
import { receiptSchema } from '../../core/ledger.ts';
import { noInput } from '../../core/operations.ts';
import type { Definitions } from '../shared/definitions.ts';
import { edgeApi } from './api.ts';

/** What the page needs to approve a connector, and what the link needs to settle a call that was cut off. */
export const edgeOperations = {
  'edge.connectors': {
    kind: 'query',
    summary: "The Edge's connectors. For the owner and paired pages.",
    grant: 'approve',
    input: noInput,
    output: edgeApi['connector.list'].output,
  },

  'edge.request': {
    kind: 'query',
    summary: "Who is asking, by the code on the Edge's consent page. For the owner and paired pages.",
    grant: 'approve',
    ...edgeApi['request.show'],
  },

  'edge.approve': {
    kind: 'change',
    summary: 'Let a connector in, with grants that the caller has too. For the owner and paired pages.',
    grant: 'approve',
    ...edgeApi['request.approve'],
  },

  'edge.deny': {
    kind: 'change',
    summary: "Refuse a connector's request. For the owner and paired pages.",
    grant: 'approve',
    ...edgeApi['request.deny'],
  },

  'edge.disconnect': {
    kind: 'change',
    summary: "End a connector's tokens, and cut its calls. For the owner and paired pages.",
    grant: 'approve',
    ...edgeApi['connector.revoke'],
  },

  'receipt.find': {
    kind: 'query',
    summary: "The receipt of the caller's own key, or null if it is unused. It waits for a change that is under way.",
    grant: 'read',
    input: z.strictObject({ key: z.string() }),
    output: z.object({ receipt: receiptSchema.nullable() }),
  },
} satisfies Definitions;
