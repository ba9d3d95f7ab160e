// Client ID Metadata Documents. The only server that any of these names is the test's own, on loopback.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { addClankie } from '../../../testkit/clankie.ts';
import { authorizeUrl, CALLBACK, openConsent, startEdge, VERIFIER } from '../../../testkit/edge.ts';
import { createSandbox } from '../../../testkit/sandbox.ts';
import { until } from '../../../testkit/until.ts';
import { makeCertificate } from '../alerts/support.ts';

async function startPublisher() {
  const { certificate, ...tls } = makeCertificate();
  const publisher = { certificate, connections: 0, requests: 0, isDown: false };
  const server = createServer(tls, ({ url }, response) => {
    publisher.requests++;
    const document = {
      client_id: publisher.id,
      client_name: 'Published app',
      redirect_uris: [CALLBACK],
      grant_types: ['authorization_code', 'refresh_token'],
      token_endpoint_auth_method: 'none',
    };
    const status = publisher.isDown ? 503 : url === '/missing.json' ? 404 : 200;
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(document));
  }).on('connection', () => publisher.connections++);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  return Object.assign(publisher, { port, id: `https://127.0.0.1:${port}/client.json` });
}

/** Runs the bundle and the configuration that `edge serve` wrote, with loopback in the place of the Internet. */
async function allowLoopback(edge) {
  await edge.kill();
  const cwd = join(edge.owner.places.edge, 'workerd');
  const config = readFileSync(join(cwd, 'config.capnp'), 'utf8');
  writeFileSync(join(cwd, 'local.capnp'), config.replace('allow = ["public"]', 'allow = ["127.0.0.1/32"]'));
  const workerd = createRequire(import.meta.url)('workerd').default;
  const server = execa(workerd, ['serve', 'local.capnp'], { cwd, reject: false, killSignal: 'SIGKILL' });
  edge.sandbox.onDispose(() => server.kill() && server);
  await until('workerd to start', () => fetch(edge.url).catch(() => false));
}

test('a client is known by its metadata document, which is never fetched from a private address', async () => {
  const [sandbox, publisher] = await Promise.all([createSandbox({ herdr: false }), startPublisher()]);
  onTestFinished(sandbox.dispose);
  const env = { CLANKIE_HOME: join(sandbox.root, 'edge'), NODE_EXTRA_CA_CERTS: publisher.certificate };
  const edge = await startEdge(sandbox, addClankie(sandbox, { env }));
  const addressFor = (client_id, more = {}) =>
    authorizeUrl(edge, { saved: { clientInformation: { client_id } } }, more);
  const problemOf = async (...request) => {
    const page = await fetch(addressFor(...request), { redirect: 'manual' });
    return `${page.status} ${await page.text()}`;
  };
  const askToken = async (fields) => {
    const body = new URLSearchParams({ client_id: publisher.id, ...fields });
    return (await fetch(`${edge.url}/oauth/token`, { method: 'POST', body })).json();
  };

  const discovery = await (await fetch(`${edge.url}/.well-known/oauth-authorization-server`)).json();
  expect(discovery.client_id_metadata_document_supported).toBe(true);
  for (const host of ['127.0.0.1', 'localhost', '[::ffff:127.0.0.1]'])
    expect(await problemOf(`https://${host}:${publisher.port}/client.json`)).toMatch(/^400 .*public address/s);
  expect(publisher.connections).toBe(0);

  await allowLoopback(edge);
  expect(await askToken({ grant_type: 'refresh_token', refresh_token: 'a:b:c' })).toMatchObject({
    error: 'invalid_client',
  });
  expect(publisher.connections).toBe(0);
  expect(await problemOf(publisher.id.replace('client', 'missing'))).toMatch(/^400 .*HTTP 404/s);
  expect(await problemOf(publisher.id.replace('client', 'other'))).toMatch(/^400 .*does not match/s);
  expect(await problemOf(publisher.id, { redirect_uri: `${CALLBACK}/other` })).toMatch(/^400 .*redirect/is);

  const page = await openConsent(addressFor(publisher.id));
  expect(page.html).toMatch(/Published app.*published by <strong>127\.0\.0\.1</s);
  expect(await edge.ask('request.approve', { code: page.code, grants: ['read'] })).toMatchObject({
    name: 'published-app',
  });
  const code = (await page.finish()).searchParams.get('code');
  const first = await askToken({
    grant_type: 'authorization_code',
    code,
    code_verifier: VERIFIER,
    redirect_uri: CALLBACK,
  });
  publisher.isDown = true;
  const { access_token } = await askToken({ grant_type: 'refresh_token', refresh_token: first.refresh_token });
  const listing = await fetch(`${edge.url}/mcp`, {
    method: 'POST',
    headers: { authorization: `Bearer ${access_token}`, 'content-type': 'application/json' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' }),
  });
  expect(await listing.text()).toContain('herdr_devices');
});
