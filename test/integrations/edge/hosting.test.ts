import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import manifest from '../../../package.json' with { type: 'json' };
import { VERSIONS } from '../../../src/control/edge/programs.ts';
import { findFreePort as findEdgePort } from '../../../src/control/edge/serve.ts';
import { supervisorFor } from '../../../src/hosts/supervisor/index.ts';
import { writeUnit } from '../../../src/hosts/supervisor/unit.ts';
import { parseEdgeUrl } from '../../../src/integrations/edge/client.ts';
import { readLinkStatus } from '../../../src/integrations/link/state.ts';
import { Secrets } from '../../../src/settings/secrets.ts';
import { addClankie } from '../../../testkit/clankie.ts';
import { findFreePort } from '../../../testkit/port.ts';
import { createSandbox } from '../../../testkit/sandbox.ts';
import { addManager } from '../../../testkit/supervisor/index.ts';

// npm and wrangler are played by scripts here, since the real ones need a network and an account.
const NPM = `#!/bin/sh
echo "$@" >> "$HOME/npm-calls"
bin="\${3#--prefix=}/node_modules/wrangler/bin"
mkdir -p "$bin" && cp "$HOME/wrangler.js" "$bin"`;
const WRANGLER = `console.log('Uploaded');
const line = { type: 'deploy', targets: ['https://clankie-edge.someone.workers.dev'] };
require('node:fs').writeFileSync(process.env.WRANGLER_OUTPUT_FILE_PATH, JSON.stringify(line));
process.exitCode = process.env.WRANGLER_SEND_METRICS === 'false' ? 0 : 1;`;

async function makeHome() {
  const sandbox = await createSandbox({ herdr: false });
  onTestFinished(sandbox.dispose);
  const clankie = addClankie(sandbox, { settings: { 'herdr.bin': join(sandbox.root, 'no-herdr') } });
  return { sandbox, clankie, secrets: new Secrets(clankie.places) };
}

test('the tests run the workerd that `edge serve` installs, and neither tool comes with the package', () => {
  expect(manifest.devDependencies.workerd).toBe(VERSIONS.workerd);
  expect(Object.keys(manifest.dependencies).filter((name) => name in VERSIONS)).toEqual([]);
  expect(manifest.files).toContain('edge');
});

test('an address is HTTPS, or on this computer, and has no path or password', () => {
  const good = ['https://edge.example/mcp', 'https://EDGE.example:443', 'http://127.0.0.1:4311/'];
  expect(good.map(parseEdgeUrl)).toEqual(['https://edge.example', 'https://edge.example', 'http://127.0.0.1:4311']);
  for (const bad of ['edge.example', 'http://edge.example', 'https://edge.example/x', 'https://a:b@edge.example']) {
    expect(() => parseEdgeUrl(bad)).toThrow("That is not an Edge's address.");
  }
});

test('port 0 becomes one that the system will not hand to another program, and never a taken one', async () => {
  const first = await findEdgePort(0);
  const taken = createServer().listen(first, '127.0.0.1');
  onTestFinished(() => void taken.close());
  await once(taken, 'listening');
  const second = await findEdgePort(0);
  expect(second).not.toBe(first);
  for (const port of [first, second]) expect(port).toSatisfy((value) => value >= 20_000 && value < 32_768);
});

test('deploy installs wrangler once, sends only the hash of the key, and keeps the key', async () => {
  const { sandbox, clankie, secrets } = await makeHome();
  writeFileSync(join(sandbox.bin, 'npm'), NPM, { mode: 0o755 });
  writeFileSync(join(sandbox.home, 'wrangler.js'), WRANGLER);
  const { url, config } = await clankie.json(['edge', 'deploy']);
  expect(url).toBe('https://clankie-edge.someone.workers.dev');
  const { key } = secrets.read('edge-owner');

  await clankie.json(['edge', 'deploy', '--domain', 'edge.example']);
  expect(secrets.read('edge-owner')).toMatchObject({ key, url: 'https://edge.example' });
  const sent = JSON.parse(readFileSync(config, 'utf8'));
  expect(sent.vars).toEqual({ OWNER_KEY_HASH: createHash('sha256').update(key).digest('hex') });
  expect(sent.routes).toEqual([{ pattern: 'edge.example', custom_domain: true }]);
  // wrangler's dry run lets a class with no migration through.
  expect(sent.migrations[0].new_sqlite_classes).toEqual(sent.durable_objects.bindings.map((each) => each.class_name));
  expect(readFileSync(join(sandbox.home, 'npm-calls'), 'utf8').match(/wrangler@\S+$/gm)).toEqual([
    `wrangler@${VERSIONS.wrangler}`,
  ]);
  expect((await clankie.failure(['edge', 'serve'])).message).toContain('already has an Edge on cloudflare');
});

test('where the service is a unit, the link is another, and it goes with the enrolment', async () => {
  const { sandbox, clankie, secrets } = await makeHome();
  const calls = addManager(sandbox);
  const [service, link] = ['service', 'link'].map((role) => supervisorFor(clankie.places, undefined, role));
  // The stand-in manager plays one unit, so the service's is only there.
  writeUnit(service);
  secrets.write('edge-device', { url: `http://127.0.0.1:${await findFreePort()}`, device_id: 'dev_1', secret: 's' });

  expect(await clankie.json(['edge', 'link', 'start'])).toMatchObject({ running: true, state: 'unreachable' });
  expect(link.readCommand(readFileSync(link.file, 'utf8')).slice(-3)).toEqual(['edge', 'link', 'run']);
  expect([link.file === service.file, existsSync(clankie.places.linkKeeper)]).toEqual([false, false]);

  expect(await clankie.json(['edge', 'leave'])).toMatchObject({ revoked: false });
  expect([readLinkStatus(clankie.places).running, existsSync(link.file), secrets.has('edge-device')]).toEqual([
    false,
    false,
    false,
  ]);
  expect(calls()).toContain('exit 0');
});
