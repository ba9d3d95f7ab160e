import { PassThrough, Readable } from 'node:stream';
import { ProtocolErrorCode } from '@modelcontextprotocol/server';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { build } from '../../core/build.ts';
import { limits } from '../../core/limits.ts';
import { sleep } from '../../core/waiting.ts';
import { dropLongLines } from './long-lines.ts';
import { makeServer, type RunTool } from './server.ts';

const QUIET_MS = 50;
// Below this size the service refuses a long call itself, as a tool's result.
const LINE_BYTES = limits.requestBytes * 2;

/** Speaks MCP on this process's standard input and output, until the input has ended and every call is answered. */
export function serveOnStdio(runTool: RunTool, warn: (message: string) => void): void {
  const running = new Set<Promise<unknown>>();
  const run: RunTool = (...request) => {
    const result = runTool(...request).finally(() => running.delete(result));
    running.add(result);
    return result;
  };
  // The SDK drops running calls when its input ends, which is at once for a script that pipes them in.
  const input = new PassThrough();
  const transport = new StdioServerTransport(input);
  function refuse(id: string | number | null): void {
    const error = { code: ProtocolErrorCode.InvalidRequest, message: `A request may be ${limits.requestBytes} bytes.` };
    if (id === null) warn(error.message);
    else void transport.send({ jsonrpc: '2.0', id, error }).catch(() => {});
  }
  const lines = Readable.from(dropLongLines(process.stdin, LINE_BYTES, refuse));
  lines.pipe(input, { end: false });
  lines.once('end', async () => {
    for (await sleep(QUIET_MS); running.size > 0; await sleep(QUIET_MS)) await Promise.allSettled(running);
    input.end();
  });
  serveStdio(() => makeServer(build.version, run), { transport, onerror: (error) => warn(error.message) });
}
