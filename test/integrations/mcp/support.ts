import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OldStdio } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as OldHttp } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { execa } from 'execa';
import { GRANTS } from '../../../src/core/callers.ts';
import { LAUNCHER } from '../../../testkit/clankie.ts';

const SDKS = {
  v1: { make: (info) => new OldClient(info), Stdio: OldStdio, Http: OldHttp },
  v2: {
    make: (info) => new Client(info, { versionNegotiation: { mode: 'auto' } }),
    Stdio: StdioClientTransport,
    Http: StreamableHTTPClientTransport,
  },
};

let count = 0;

/** A new client's token, and the address to use it at. */
export async function enrol(clankie, grants = GRANTS) {
  const { name, token } = await clankie.client.call('client.add', { name: `client${++count}`, grants });
  const { url } = await clankie.client.call('status', {});
  return { name, token, url, headers: { authorization: `Bearer ${token}` } };
}

/** One of the SDK's clients, which is closed with the sandbox. `over` is `http` or `stdio`. */
export async function connect({ sandbox, clankie }, { sdk = 'v2', over = 'http', grants, flags = [], env } = {}) {
  const { make, Stdio, Http } = SDKS[sdk];
  const client = make({ name: 'test', version: '1' });
  const enrolled = over === 'http' ? await enrol(clankie, grants) : undefined;
  const args = [LAUNCHER, 'mcp', ...flags, ...(grants ? ['--grants', grants.join()] : [])];
  await client.connect(
    enrolled
      ? new Http(new URL('/mcp', enrolled.url), { requestInit: { headers: enrolled.headers } })
      : new Stdio({ command: process.execPath, args, env: { ...clankie.env, ...env } }),
  );
  sandbox.onDispose(() => client.close());

  /** A tool's document, whether it failed or not. */
  async function attempt(tool, input = {}) {
    const { content, isError = false } = await client.callTool({ name: `herdr_${tool}`, arguments: input });
    const document = JSON.parse(content[0].text);
    if (document.ok === isError) throw new Error(`ok and isError disagree: ${content[0].text}`);
    return document;
  }
  return {
    ...enrolled,
    client,
    attempt,
    /** The document of a tool that must succeed. */
    async use(tool, input) {
      const document = await attempt(tool, input);
      if (!document.ok) throw new Error(`herdr_${tool} failed: ${JSON.stringify(document)}`);
      return document;
    },
    call: (method, params = {}, idempotency_key = undefined) =>
      attempt('call', { method, params: JSON.stringify(params), idempotency_key }),
  };
}

/** A Git project in the sandbox with these files committed. */
export async function makeProject(sandbox, name, files) {
  const root = join(sandbox.home, name);
  mkdirSync(root);
  for (const [file, content] of Object.entries(files)) writeFileSync(join(root, file), content);
  const script = 'git init -q && git add . && git -c user.name=T -c user.email=t@example.com commit -qm Start';
  await execa('sh', ['-c', script], { cwd: root, env: sandbox.env, extendEnv: false });
  return root;
}
