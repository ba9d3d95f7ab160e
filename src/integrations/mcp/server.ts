import { ProtocolError, ProtocolErrorCode, Server, type Tool } from '@modelcontextprotocol/server';
import { INSTRUCTIONS, tools } from './contract.ts';
import type { ToolResult } from './result.ts';

/** Never throws: a failure is a result, so that the model reads it. */
export type RunTool = (name: string, input: Record<string, unknown>, signal: AbortSignal) => Promise<ToolResult>;

export function makeServer(version: string, runTool: RunTool, listed: Tool[] = tools): Server {
  const server = new Server({ name: 'clankie', version }, { capabilities: { tools: {} }, instructions: INSTRUCTIONS });
  server.setRequestHandler('tools/list', () => ({ tools: listed }));
  server.setRequestHandler('tools/call', ({ params: { name, arguments: input = {} } }, { mcpReq }) => {
    if (listed.some((tool) => tool.name === name)) return runTool(name, input, mcpReq.signal);
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool called "${name}".`);
  });
  return server;
}
