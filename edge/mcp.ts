import {
  createMcpHandler,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { limits } from '../src/core/limits.ts';
import { sleep } from '../src/core/waiting.ts';
import { makeServer } from '../src/integrations/mcp/server.ts';
import { type Env, version } from './env.ts';
import { readBody } from './guards.ts';
import { edgeTools, runTool } from './tools.ts';

const KEEP_ALIVE_MS = 15_000;
// The stream then ends. The client opens it again, which has its token checked again.
const KEEP_ALIVES = 20;

/** Streamable HTTP with no sessions, framed as connectors need it: a stream for the handshake, and JSON for a call. */
export async function serveMcp(request: Request, env: Env, connectorId: string): Promise<Response> {
  if (request.method === 'GET') return holdStream();
  const make = () => makeServer(version, (name, input) => runTool(env, connectorId, name, input), edgeTools);
  if (request.method !== 'POST') return createMcpHandler(make).fetch(request);

  const text = await (await readBody(request, limits.requestBytes)).text();
  const parsedBody = parseJson(text);
  const headers = new Headers(request.headers);
  headers.delete('mcp-session-id');
  headers.set('accept', 'application/json, text/event-stream');
  const plain = new Request(request.url, { method: 'POST', headers, body: parsedBody ? null : text });
  if (parsedBody?.method !== 'tools/call' || !(await isLegacyRequest(plain, parsedBody))) {
    return createMcpHandler(make).fetch(plain, { parsedBody });
  }
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
  await make().connect(transport);
  return transport.handleRequest(plain, { parsedBody });
}

/** What is not JSON is left for the SDK to refuse in the protocol's own terms. */
function parseJson(text: string): { method?: unknown } | undefined {
  try {
    return JSON.parse(text) || undefined;
  } catch {
    return undefined;
  }
}

/** An empty event stream: some connectors give up on a server that has none. */
function holdStream(): Response {
  const left = new AbortController();
  let sent = 0;
  const stream = new ReadableStream({
    async pull(controller) {
      if (sent > 0) await sleep(KEEP_ALIVE_MS, left.signal);
      if (left.signal.aborted) return;
      if (sent++ > KEEP_ALIVES) controller.close();
      else controller.enqueue(new TextEncoder().encode(': keep-alive\n\n'));
    },
    cancel: () => left.abort(),
  });
  const headers = { 'content-type': 'text/event-stream', 'cache-control': 'no-store', 'x-accel-buffering': 'no' };
  return new Response(stream, { headers });
}
