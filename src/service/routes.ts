import fastify, { type FastifyError, type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import { build, generation } from '../core/build.ts';
import type { Caller } from '../core/callers.ts';
import type { Dispatcher } from '../core/dispatcher.ts';
import { ClankieError, catalogue, toClankieError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import type { Log } from '../core/log.ts';
import type { Call } from '../core/operations.ts';
import { isAllowedDuringSwitch } from '../core/switching.ts';
import { onAbortUntil } from '../core/waiting.ts';
import type { LiveSettings } from '../settings/live.ts';
import type { Identify } from './access.ts';
import { readBody } from './bodies.ts';
import type { Integrations } from './integrations.ts';
import { createLineStream } from './line-stream.ts';
import { addLinearRoute } from './linear-route.ts';
import { addMcpRoutes } from './mcp-routes.ts';
import { isResumable, type OpenCalls } from './runtime/calls.ts';

type Dependencies = {
  dispatcher: Dispatcher;
  integrations: Integrations;
  settings: LiveSettings;
  calls: OpenCalls;
  log: Log;
  stopping: AbortSignal;
};

// The dispatcher validates with zod. This keeps fastify from loading its own compilers.
const noCompiler = (() => () => {
  throw new Error('Routes have no schemas.');
}) as never;

export function makeApp(deps: Dependencies, identify: Identify): FastifyInstance {
  const { dispatcher, integrations, settings, calls, log, stopping } = deps;
  const fail = (error: unknown, reply: FastifyReply) => {
    const failure = explain(error, log);
    if (failure.code === 'unauthorized') reply.header('www-authenticate', 'Bearer');
    if (failure.code === 'service_switching') reply.header('retry-after', '1');
    return reply.code(catalogue[failure.code].http).send({ error: failure.toJSON() });
  };
  const app = fastify({
    bodyLimit: limits.requestBytes,
    requestTimeout: 60_000,
    return503OnClosing: false,
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
    frameworkErrors: (error, _, reply) => void fail(error, reply),
  });
  const callers = new WeakMap<FastifyRequest, Caller>();

  // Before the body is read, so that a stranger costs nothing.
  app.addHook('onRequest', async (request, reply) => {
    settings.reloadIfChanged();
    // Such a route answers strangers, and makes its own checks.
    if ((request.routeOptions.config as { isOpen?: boolean }).isOpen) return;
    const caller = identify(request.raw);
    callers.set(request, caller);
    const cut = () => reply.raw.destroy();
    caller.revoked?.addEventListener('abort', cut);
    reply.raw.on('close', () => caller.revoked?.removeEventListener('abort', cut));
    reply.raw.setHeader('clankie-version', build.version).setHeader('cache-control', 'no-store');
    reply.raw.setHeader('clankie-generation', generation);
  });
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', async (request: FastifyRequest) => parseBody(String(await readBody(request))));
  app.setErrorHandler((error, _, reply) => fail(error, reply));
  app.setNotFoundHandler((_, reply) =>
    fail(new ClankieError('not_found', 'There is no such route.', { hint: 'Send POST /v1/operations.' }), reply),
  );

  function beginCall(request: FastifyRequest, reply: FastifyReply, left = new AbortController()): Call {
    reply.raw.on('close', () => left.abort());
    onAbortUntil(stopping, left.signal, () => left.abort());
    const { name = '' } = request.params as { name?: string };
    const isStream = name !== '' && dispatcher.find(name).kind === 'stream';
    const kind = isStream ? 'stream' : isResumable(request.url, request.body) ? 'resumable' : 'plain';
    if (!isAllowedDuringSwitch(name)) calls.admit(reply.raw, kind);
    if (stopping.aborted) throw serviceStopping({ started: false });
    return { caller: callers.get(request) as Caller, signal: left.signal, key: readKey(request) };
  }

  addMcpRoutes(app, integrations.mcp, beginCall);
  addLinearRoute(app, integrations.inbox);
  app.post<{ Params: { name: string } }>('/v1/:name', async (request, reply) => {
    const { name } = request.params;
    const left = new AbortController();
    const call = beginCall(request, reply, left);
    if (dispatcher.find(name).kind !== 'stream') return dispatcher.run(name, request.body ?? {}, call);

    const lines = createLineStream(reply.raw, () => left.abort());
    // Without `x-accel-buffering`, nginx holds lines back until its buffer is full.
    reply.raw.setHeader('content-type', 'application/x-ndjson').setHeader('x-accel-buffering', 'no');
    const watching = dispatcher.run(name, request.body ?? {}, call, lines.emit);
    // A refusal comes at once, and gets its status code. After that the stream has begun.
    await Promise.race([watching, new Promise(setImmediate)]).catch((error) => {
      if (reply.raw.headersSent) return;
      reply.raw.removeHeader('content-type');
      throw error;
    });
    reply.hijack().raw.flushHeaders();
    await watching.then(
      () => lines.end(stopping.aborted ? serviceStopping() : undefined),
      (error) => lines.end(explain(error, log)),
    );
  });
  return app;
}

function parseBody(body: string): unknown {
  try {
    return body === '' ? {} : JSON.parse(body);
  } catch {
    throw new ClankieError('invalid_input', 'The request body is not JSON.');
  }
}

// A header holds only ASCII, so a key may come percent-encoded.
function readKey({ headers }: FastifyRequest): string | undefined {
  const key = headers['idempotency-key']?.toString();
  try {
    return key && decodeURIComponent(key);
  } catch {
    return key;
  }
}

function explain(error: unknown, log: Log): ClankieError {
  if (error instanceof ClankieError) return error;
  const { statusCode = 500, message } = error as FastifyError;
  if (statusCode === 413) return new ClankieError('limit_exceeded', `A request may be ${limits.requestBytes} bytes.`);
  if (statusCode < 500) return new ClankieError('invalid_input', message);
  log.error({ err: error }, 'a request broke');
  return toClankieError(error);
}

const serviceStopping = (details = {}) => new ClankieError('service_lost', 'The service is stopping.', details);
