import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OldStdio } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as OldHttp } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { execa } from 'execa';
import { GRANTS, type Grant } from '../src/core/callers.ts';
import { type Clankie, LAUNCHER } from './clankie.ts';
import { NODE_FLAGS } from './fast-node.ts';
import type { Env, Sandbox } from './sandbox.ts';

/** The major version of the MCP SDK whose client is used. */
export type Sdk = 'v1' | 'v2';
/** What a tool answers with. The other fields depend on the tool. */
export type ToolDocument<Fields = object> = { ok: boolean } & Fields;
type ConnectOptions = { sdk?: Sdk; over?: 'http' | 'stdio'; grants?: Grant[]; flags?: string[]; env?: Env };

const INFO = { name: 'test', version: '1' };

/** The two versions are called alike, so version 2's types serve for both. */
export const SDKS = {
  v1: {
    make: () => new OldClient(INFO) as unknown as Client,
    Stdio: OldStdio as unknown as typeof StdioClientTransport,
    Http: OldHttp as unknown as typeof StreamableHTTPClientTransport,
  },
  v2: {
    make: () => new Client(INFO, { versionNegotiation: { mode: 'auto' } }),
    Stdio: StdioClientTransport,
    Http: StreamableHTTPClientTransport,
  },
};

let count = 0;

/** A new client's token, and the address to use it at. */
export async function enrol(clankie: Pick<Clankie, 'client'>, grants: readonly Grant[] = GRANTS) {
  const { name, token } = await clankie.client.call('client.add', { name: `client${++count}`, grants: [...grants] });
  const { url } = await clankie.client.call('status', {});
  return { name, token, url, headers: { authorization: `Bearer ${token}` } };
}

/** One of the SDK's clients, which is closed with the sandbox. */
export async function connect(
  { sandbox, clankie }: { sandbox: Sandbox; clankie: Clankie },
  { sdk = 'v2', over = 'http', grants, flags = [], env }: ConnectOptions = {},
) {
  const { make, Stdio, Http } = SDKS[sdk];
  const client = make();
  const enrolled = over === 'http' ? await enrol(clankie, grants) : undefined;
  const args = [...NODE_FLAGS, LAUNCHER, 'mcp', ...flags, ...(grants ? ['--grants', grants.join()] : [])];
  await client.connect(
    enrolled
      ? new Http(new URL('/mcp', `${enrolled.url}`), { requestInit: { headers: enrolled.headers } })
      : new Stdio({ command: process.execPath, args, env: { ...clankie.env, ...env } as Record<string, string> }),
  );
  sandbox.onDispose(() => client.close());
  const tools = useTools(client);
  return {
    ...enrolled,
    ...tools,
    call: (method: string, params = {}, idempotency_key?: string) =>
      tools.attempt('call', { method, params: JSON.stringify(params), idempotency_key }),
  };
}

/** Calls Clankie's tools by their names without the prefix. */
export function useTools(client: Client) {
  /** A tool's document, whether it failed or not. */
  async function attempt<Fields = object>(tool: string, input = {}, options?: Parameters<Client['callTool']>[1]) {
    const { content, isError = false } = await client.callTool({ name: `herdr_${tool}`, arguments: input }, options);
    const [first] = content;
    if (first?.type !== 'text') throw new Error(`herdr_${tool} answered with no text`);
    const document: ToolDocument<Fields> = JSON.parse(first.text);
    if (document.ok === isError) throw new Error(`ok and isError disagree: ${first.text}`);
    return document;
  }
  /** The document of a tool that must succeed. */
  async function use<Fields = object>(tool: string, input?: object) {
    const document = await attempt<Fields>(tool, input);
    if (!document.ok) throw new Error(`herdr_${tool} failed: ${JSON.stringify(document)}`);
    return document;
  }
  return { client, attempt, use };
}

/** A Git project in the sandbox with these files committed. */
export async function makeProject(sandbox: Sandbox, name: string, files: Record<string, string>) {
  const root = join(sandbox.home, name);
  mkdirSync(root);
  for (const [file, content] of Object.entries(files)) writeFileSync(join(root, file), content);
  const script = 'git init -q && git add . && git -c user.name=T -c user.email=t@example.com commit -qm Start';
  await execa('sh', ['-c', script], { cwd: root, env: sandbox.env, extendEnv: false });
  return root;
}
