import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { MCP_CLIENTS, renderSnippet, TOKEN_VARIABLE } from '../../../src/control/mcp-config.ts';
import { startAgentModel } from '../../../testkit/agents/model.ts';
import { configureAgent, whyUnavailable } from '../../../testkit/agents/setup.ts';
import { LAUNCHER } from '../../../testkit/clankie.ts';
import { enrol } from '../../../testkit/mcp.ts';
import { createWorld } from '../../../testkit/world.ts';

test('a snippet names this Clankie and this home in full, and never holds a token', async () => {
  const env = ({ root }) => ({ CLANKIE_HOME: join(root, 'a "home"') });
  const { clankie, sandbox } = await createWorld({
    herdr: false,
    start: false,
    env,
    settings: { 'service.port': 4999 },
  });
  expect(JSON.parse((await clankie.run(['mcp', 'config', 'cursor', '--grants', 'read,files'])).stdout)).toEqual({
    mcpServers: {
      clankie: {
        command: '/bin/sh',
        args: [
          join(clankie.places.state, 'with-node.sh'),
          join(sandbox.bin, 'node'),
          LAUNCHER,
          'mcp',
          '--name',
          'cursor',
          '--grants',
          'read,files',
        ],
        env: { CLANKIE_HOME: clankie.env.CLANKIE_HOME },
      },
    },
  });
  expect((await clankie.json(['mcp', 'config', 'codex', '--http'])).text).toContain(
    'url = "http://127.0.0.1:4999/mcp"',
  );
  expect(await clankie.failure(['mcp', 'config', 'notepad'])).toMatchObject({
    exit: 2,
    hint: expect.stringContaining('claude, '),
  });
  for (const client of MCP_CLIENTS.filter((each) => each !== 'claude-desktop')) {
    expect(renderSnippet(client, { url: 'http://127.0.0.1:4999/mcp' }).text).toContain(TOKEN_VARIABLE);
  }
});

// How each takes a snippet, and runs one prompt with no terminal.
const AGENTS = {
  claude(home, text) {
    writeFileSync(join(home, 'mcp.json'), text);
    return ['-p', 'go', '--mcp-config', join(home, 'mcp.json'), '--allowedTools=mcp__clankie'];
  },
  codex(home, text) {
    appendFileSync(join(home, '.codex/config.toml'), text);
    // It would begin without the tools if the server took over a second to start.
    return ['exec', '-c', 'mcp_optional_startup_grace_ms=0', '--skip-git-repo-check', 'go'];
  },
  opencode(home, text) {
    writeFileSync(join(home, '.config/opencode/opencode.json'), text);
    return ['run', 'go'];
  },
};

test.for(Object.keys(AGENTS).flatMap((kind) => ['stdio', 'http'].map((over) => [kind, over])))(
  'the real %s lists and calls the tools over %s, set up by its snippet',
  async ([kind, over], { skip }) => {
    skip(whyUnavailable(kind) !== undefined, whyUnavailable(kind));
    const { sandbox, herdr, clankie } = await createWorld({ start: over === 'http' });
    await herdr.addShell({ label: 'seen through MCP' });
    const model = await startAgentModel(({ lastRole, toolNames }) => {
      const name = toolNames.find((each) => each.endsWith('herdr_inspect'));
      return lastRole === 'tool' || !name ? 'done' : { tools: [{ name, args: {} }] };
    });
    sandbox.onDispose(model.close);
    const { env } = configureAgent(sandbox, kind, { model, cwd: sandbox.home, trusted: true });
    const { text } = await clankie.json(['mcp', 'config', kind, ...(over === 'http' ? ['--http'] : [])]);
    const token = over === 'http' && { [TOKEN_VARIABLE]: (await enrol(clankie, ['read'])).token };
    // Left to itself, Claude Code shows a model no MCP tool until it searches for one.
    await execa(kind, AGENTS[kind](sandbox.home, text), {
      cwd: sandbox.home,
      env: { ...sandbox.env, ...env, ...token, ENABLE_TOOL_SEARCH: 'false' },
      extendEnv: false,
      stdin: 'ignore',
      timeout: 120_000,
    });
    const last = model.requests.at(-1);
    expect(
      last.toolNames.filter((name) => name.includes('herdr_')),
      last.toolNames.join(),
    ).toHaveLength(18);
    expect(last.lastText).toContain('seen through MCP');
  },
);
