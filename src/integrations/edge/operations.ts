import * as z from 'zod';
import { type Caller, OWNER, requireGrant } from '../../core/callers.ts';
import { ClankieError } from '../../core/errors.ts';
import type { Ledger } from '../../core/ledger.ts';
import { receiptSchema } from '../../core/ledger.ts';
import { type Call, change, noInput, query } from '../../core/operations.ts';
import type { Secrets } from '../../settings/secrets.ts';
import { type EdgeCall, type EdgeInput, edgeApi } from './api.ts';
import { askEdge } from './client.ts';

type Parts = { secrets: Secrets; ledger: Ledger; isPage(caller: Caller): boolean };

/** What the page needs to approve a connector, and what the link needs to settle a call that was cut off. */
export function edgeOperations({ secrets, ledger, isPage }: Parts) {
  // A model that could approve a connector could give itself a way in.
  function requirePerson({ caller }: Call): void {
    if (caller.id === OWNER.id || isPage(caller)) return;
    throw new ClankieError('forbidden', "The Edge's connectors are for the owner and a paired page to see to.");
  }
  function ask<N extends EdgeCall>(name: N, input: EdgeInput<N>, call: Call) {
    requirePerson(call);
    return askEdge(secrets, name, input);
  }
  function plan<N extends EdgeCall>(name: N, input: EdgeInput<N>, call: Call) {
    requirePerson(call);
    return { perform: () => askEdge(secrets, name, input) };
  }

  return {
    'edge.connectors': query({
      summary: "The Edge's connectors. For the owner and paired pages.",
      grant: 'approve',
      input: noInput,
      output: edgeApi['connector.list'].output,
      run: (input, call) => ask('connector.list', input, call),
    }),
    'edge.request': query({
      summary: "Who is asking, by the code on the Edge's consent page. For the owner and paired pages.",
      grant: 'approve',
      ...edgeApi['request.show'],
      run: (input, call) => ask('request.show', input, call),
    }),
    'edge.approve': change({
      summary: 'Let a connector in, with grants that the caller has too. For the owner and paired pages.',
      grant: 'approve',
      ...edgeApi['request.approve'],
      plan(input, call) {
        for (const grant of input.grants) requireGrant(call.caller, grant, `Giving a connector "${grant}"`);
        return plan('request.approve', input, call);
      },
    }),
    'edge.deny': change({
      summary: "Refuse a connector's request. For the owner and paired pages.",
      grant: 'approve',
      ...edgeApi['request.deny'],
      plan: (input, call) => plan('request.deny', input, call),
    }),
    'edge.disconnect': change({
      summary: "End a connector's tokens, and cut its calls. For the owner and paired pages.",
      grant: 'approve',
      ...edgeApi['connector.revoke'],
      plan: (input, call) => plan('connector.revoke', input, call),
    }),

    'receipt.find': query({
      summary: "The receipt of the caller's own key, or null if it is unused. It waits for a change that is under way.",
      grant: 'read',
      input: z.strictObject({ key: z.string() }),
      output: z.object({ receipt: receiptSchema.nullable() }),
      run: async ({ key }, { caller }) => ({ receipt: (await ledger.findByKey(caller.id, key)) ?? null }),
    }),
  };
}
