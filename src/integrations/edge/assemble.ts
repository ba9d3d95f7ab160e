import { OWNER, requireGrant } from '../../core/callers.ts';
import { ClankieError } from '../../core/errors.ts';
import type { Call } from '../../core/operations.ts';
import type { Uses } from '../shared/context.ts';
import type { Handlers } from '../shared/definitions.ts';
import type { EdgeCall, EdgeInput } from './api.ts';
import { askEdge, callHerdrOnDevice } from './client.ts';
import type { edgeOperations } from './operations.ts';

export function assemble({ secrets, ledger, findClient }: Uses) {
  function plan<N extends EdgeCall>(name: N, input: EdgeInput<N>, { caller }: Call) {
    // A model that could approve a connector could give itself a way in.
    if (caller.id !== OWNER.id && findClient(caller)?.kind !== 'page')
      throw new ClankieError('forbidden', "Only the owner and a paired page may manage the Edge's connectors.");
    return { perform: () => askEdge(secrets, name, input) };
  }
  const handlers: Handlers<typeof edgeOperations> = {
    'edge.connectors': (input, call) => plan('connector.list', input, call).perform(),
    'edge.request': (input, call) => plan('request.show', input, call).perform(),
    'edge.approve'(input, call) {
      for (const grant of input.grants) requireGrant(call.caller, grant, `Giving a connector "${grant}"`);
      return plan('request.approve', input, call);
    },
    'edge.deny': (input, call) => plan('request.deny', input, call),
    'edge.disconnect': (input, call) => plan('connector.revoke', input, call),
    'receipt.find': async ({ key }, { caller }) => ({ receipt: (await ledger.findByKey(caller.id, key)) ?? null }),
  };
  return { handlers, callDevice: callHerdrOnDevice.bind(null, secrets) };
}
