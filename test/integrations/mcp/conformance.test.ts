import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { enrol } from '../../../testkit/mcp.ts';
import { createWorld } from '../../../testkit/world.ts';

const PROGRAM = process.env.CLANKIE_TEST_CONFORMANCE;

// The other scenarios call fixture tools by name, or need resources, prompts, logging or sessions.
const SCENARIOS = [
  ...['server-initialize', 'ping', 'tools-list', 'dns-rebinding-protection'].map((name) => [name, '2025-11-25']),
  ...['tools-list', 'dns-rebinding-protection', 'http-header-validation'].map((name) => [name, '2026-07-28']),
  ['server-stateless', '2026-07-28'],
  ['caching', '2026-07-28'],
];
// So do seven checks of the last two.
const NOT_OFFERED =
  /^Not testable: server does not list the diagnostic tool|^(prompts|resources)\/\S+ returned .* -32601/;

test('the official conformance suite passes where it applies', async ({ skip }) => {
  skip(!PROGRAM, 'set CLANKIE_TEST_CONFORMANCE to the program of @modelcontextprotocol/conformance');
  const { sandbox, clankie } = await createWorld({ herdr: false });
  const url = await addToken(sandbox, await enrol(clankie, ['read']));
  for (const [scenario, version] of SCENARIOS) {
    const args = ['server', '--url', url, '--scenario', scenario, '--spec-version', version, '--verbose'];
    const { stdout, message } = await execa(PROGRAM, args, { cwd: sandbox.home, reject: false });
    const [report] = /^\[$.*^\]$/ms.exec(stdout) ?? [];
    if (!report) throw new Error(`${scenario} gave no report: ${message ?? stdout}`);
    const checks = JSON.parse(report);
    const failures = checks.filter(
      ({ status, errorMessage }) => status === 'FAILURE' && !NOT_OFFERED.test(errorMessage),
    );
    expect({ scenario, version, failures }).toEqual({ scenario, version, failures: [] });
    expect(checks.map(({ status }) => status)).toContain('SUCCESS');
  }
});

/** The suite cannot send a token. This adds one, and passes on any Host and Origin but its own as they came. */
async function addToken(sandbox, { url, headers }) {
  const proxy = createServer((incoming, response) => {
    const rename = (text) => text.replace(`:${proxy.address().port}`, `:${new URL(url).port}`);
    const { host, origin } = incoming.headers;
    const all = { ...incoming.headers, ...headers, host: rename(host), ...(origin && { origin: rename(origin) }) };
    const outgoing = request(`${url}/mcp`, { method: incoming.method, headers: all }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(outgoing).on('error', () => response.destroy());
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  sandbox.onDispose(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${proxy.address().port}/mcp`;
}
