import type { IncomingMessage, ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { build } from '../../core/build.ts';
import { toClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { failed } from './result.ts';
import { makeServer, type RunTool } from './server.ts';

const bounds = { maxRequestBodySize: limits.requestBytes };

/** Answers one request of Streamable HTTP. There are no sessions, so a restart ends none. */
export function serveHttp(
  { method, url, headers }: IncomingMessage,
  body: Buffer | undefined,
  response: ServerResponse,
  runTool: RunTool,
): Promise<void> {
  const run: RunTool = (...call) => runTool(...call).catch((error) => failed(toClankieError(error).toJSON()));
  const handler = createMcpHandler(() => makeServer(build.version, run), bounds);
  const request = Object.assign(Readable.from(body ? [body] : []), { method, url, headers });
  return toNodeHandler(handler, bounds)(request, response);
}
