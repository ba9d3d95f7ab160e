import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import * as z from 'zod';
import { type Caller, GRANTS, type Grant, OWNER } from '../core/callers.ts';
import { ClankieError } from '../core/errors.ts';
import { parseInput } from '../core/input.ts';
import type { Call } from '../core/operations.ts';
import type { Connector } from '../integrations/edge/protocol.ts';
import type { Mcp } from '../integrations/mcp/assemble.ts';
import { isDeclaredTooLong, readUpToLimit } from './bodies.ts';
import { clientNameSchema } from './clients.ts';

const bridgedSchema = z.strictObject({
  tool: z.string(),
  input: z.record(z.string(), z.unknown()),
  name: clientNameSchema.optional(),
  grants: z.array(z.enum(GRANTS)).optional(),
  connector: z.object({ id: clientNameSchema, name: clientNameSchema, grants: z.array(z.enum(GRANTS)) }).optional(),
});

export type BridgedRequest = z.input<typeof bridgedSchema>;

type BeginCall = (request: FastifyRequest, reply: FastifyReply) => Call;

/** `/mcp` speaks the protocol. `/bridge` runs one tool for `clankie mcp` or the link, which speak it themselves. */
export function addMcpRoutes(app: FastifyInstance, loadMcp: () => Promise<Mcp>, beginCall: BeginCall): void {
  app.post('/bridge', async (request, reply) => {
    const { tool, input, name, grants, connector } = parseInput(bridgedSchema, request.body);
    const call = beginCall(request, reply);
    const caller = connector ? asConnector(call.caller, connector) : asMcpClient(call.caller, name, grants);
    return (await loadMcp()).runTool(tool, input, { ...call, caller });
  });

  void app.register(async (scope) => {
    // The SDK judges the body, so that a bad one is refused in the protocol's own terms.
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', async (request: FastifyRequest) =>
      isDeclaredTooLong(request) ? undefined : readUpToLimit(request),
    );
    scope.all<{ Body: Buffer | undefined }>('/mcp', async (request, reply) => {
      const { caller, signal } = beginCall(request, reply);
      const mcp = await loadMcp();
      const { serveHttp } = await mcp.loadHttp();
      await serveHttp(request.raw, request.body, reply.hijack().raw, (tool, input) =>
        mcp.runTool(tool, input, { caller: asMcpClient(caller), signal }),
      );
    });
  });
}

/** A model with the owner's credential is still not the owner. `wanted` can only remove grants. */
function asMcpClient(caller: Caller, name?: string, wanted: readonly Grant[] = GRANTS): Caller {
  const id = caller.id === OWNER.id ? ['mcp', name].filter(Boolean).join(':') : caller.id;
  return { ...caller, id, grants: caller.grants.filter((grant) => wanted.includes(grant)) };
}

/** The link vouches for a connector, which then has its own keys and write history. */
function asConnector(caller: Caller, { id, name, grants }: Connector): Caller {
  if (caller.id !== OWNER.id) throw new ClankieError('forbidden', 'Only the link speaks for a connector.');
  return { id: `connector:${name}:${id}`, grants };
}
