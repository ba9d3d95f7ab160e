import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import axe from 'axe-core';
import { execa } from 'execa';
import { chromium } from 'playwright-core';
import { expect } from 'vitest';
import { findProgram } from '../../src/hosts/programs.ts';
import { until } from '../../testkit/until.ts';

const PATHS = Object.fromEntries(
  ['chromium', 'nginx', 'openssl'].map((name) => [name, findProgram(name, process.env, ['/usr/sbin'])]),
);
const absent = Object.keys(PATHS).filter((name) => !PATHS[name]);

/** Why the page cannot be tested here, if it cannot. */
export const missing = absent.length > 0 && `these are not installed: ${absent.join(', ')}`;

export const PHONE = { width: 390, height: 844 };

/** A phone-sized Chromium that can look up no name but the proxy's. `faults` gathers errors and breaches of the policy. */
export async function startBrowser(sandbox) {
  const context = await chromium.launchPersistentContext(join(sandbox.root, 'profile'), {
    executablePath: PATHS.chromium,
    env: sandbox.env,
    viewport: PHONE,
    deviceScaleFactor: process.env.CLANKIE_TEST_PICTURES ? 2 : 1,
    hasTouch: true,
    args: [
      ...['--disable-gpu', '--disable-quic', '--ignore-certificate-errors'],
      '--host-resolver-rules=MAP clankie.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  });
  sandbox.onDispose(() => context.close());
  context.setDefaultTimeout(60_000);
  const faults = [];
  context.on('weberror', (error) => faults.push(error.error().stack));
  context.on('console', (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  return { context, page: context.pages()[0], faults };
}

/** Real nginx with TLS, and otherwise as it comes, which is buffering. `more` is added to its one location. */
export async function startProxy(sandbox, { port, upstream, more = '' }) {
  const folder = join(sandbox.root, `nginx-${port}`);
  mkdirSync(folder);
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=clankie.test';
  await execa(PATHS.openssl, [...request.split(' '), '-keyout', 'key.pem', '-out', 'cert.pem'], { cwd: folder });
  const scratch = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${name};`);
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid pid; events {}
    http { access_log access.log; ${scratch.join(' ')}
      server { listen 127.0.0.1:${port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        location / { proxy_pass http://127.0.0.1:${upstream}; proxy_http_version 1.1; ${more} } } }`,
  );
  const nginx = execa(PATHS.nginx, ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'], { reject: false });
  sandbox.onDispose(() => nginx.kill('SIGKILL') && nginx);
  await until('nginx to listen', async () => {
    const probe = connect(port, '127.0.0.1');
    return once(probe, 'connect').then(
      () => probe.destroy(),
      () => false,
    );
  });
  return { log: () => readFileSync(join(folder, 'access.log'), 'utf8') };
}

export const see = (scope, text) => scope.getByText(text).first().waitFor();
export const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
export const follow = (scope, name) => scope.getByRole('link', { name }).first().click();
export const untilLive = (page) => page.locator('[data-link=live]').waitFor();

/** Holds a view to axe-core's rules and to the screen's width, light and dark. With CLANKIE_TEST_PICTURES it saves it there. */
export async function inspect(page, name) {
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(axe.source);
  for (const [colorScheme, options] of Object.entries({ dark: { runOnly: ['color-contrast'] }, light: {} })) {
    await page.emulateMedia({ colorScheme });
    const folder = process.env.CLANKIE_TEST_PICTURES;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${colorScheme}.png`) });
    // A terminal's colours are its agent's choice.
    const check = (options) => window.axe.run({ exclude: '.xterm-rows' }, { ...options, resultTypes: ['violations'] });
    const { violations } = await page.evaluate(check, options);
    const found = violations.map(({ id, nodes }) => `${name}, ${colorScheme}: ${id}: ${nodes[0].html}`);
    expect.soft(found).toEqual([]);
  }
  const spills = (boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).length;
  expect.soft([name, await page.locator('html, .scroller').evaluateAll(spills)]).toEqual([name, 0]);
}
