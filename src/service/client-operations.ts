import * as z from 'zod';
import { CLIENT_NAME, GRANTS } from '../core/callers.ts';
import { change, noInput, query } from '../core/operations.ts';
import { type ClientRecord, type Clients, clientSchema } from './clients.ts';

export const clientNameSchema = z.string().regex(CLIENT_NAME.pattern, CLIENT_NAME.rule);

/** The dispatcher keeps every `client.*` operation to the owner. */
export function clientOperations(clients: Clients) {
  // Tokens reach the reply through this map, because a change's result is stored with its receipt.
  const unshown = new Map<string, string>();
  return {
    'client.list': query({
      summary: 'The clients and their grants. For the owner only.',
      grant: 'read',
      input: noInput,
      output: z.object({ clients: z.array(clientSchema) }),
      run: () => ({ clients: clients.list() }),
    }),

    'client.add': change({
      summary: 'Make a token. It is shown once, and not on a replay. For the owner only.',
      grant: 'shell',
      input: z.strictObject({
        name: clientNameSchema,
        grants: z.array(z.enum(GRANTS)).min(1).default(['read']),
        kind: z.enum(['token', 'page']).default('token'),
      }),
      output: clientSchema.extend({ token: z.string().nullable() }),
      plan: ({ name, grants, kind }) => ({
        commit() {
          const { client, token } = clients.add(name, kind, grants);
          unshown.set(client.id, token);
          return client;
        },
      }),
      respond(client: ClientRecord, { replayed }) {
        if (replayed) return { ...client, token: null };
        const token = unshown.get(client.id) ?? null;
        unshown.delete(client.id);
        return { ...client, token };
      },
    }),

    'client.revoke': change({
      summary: "End a client's token, and cut what it has open. For the owner only.",
      grant: 'shell',
      input: z.strictObject({ client: z.string().describe('Its name or id') }),
      output: clientSchema,
      plan: ({ client }) => ({ commit: () => clients.revoke(client) }),
    }),
  };
}
