import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { findProgram } from '../../../src/hosts/programs.ts';
import { serveSites } from './sites/serve.ts';

export const CHROMIUM = findProgram('openssl', process.env) && findProgram('chromium', process.env);

// Starting processes and drawing would be most of the tests' cost.
const THRIFT = [
  '--process-per-site',
  '--disable-features=SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,BackForwardCache',
];

/** Chromium with the extension as `clankie extension install` builds it. It can look up no name. */
export async function startExtension({ sandbox, clankie }) {
  const profile = join(sandbox.root, 'profile');
  const { path, id, host } = await clankie.json(['extension', 'install', '--user-data-dir', profile]);
  const starts = join(sandbox.root, 'host-starts');
  writeFileSync(host, readFileSync(host, 'utf8').replace(/^exec /m, `echo >> ${starts}\nexec `));
  const sites = await serveSites(sandbox);
  const context = await chromium.launchPersistentContext(profile, {
    executablePath: CHROMIUM,
    env: sandbox.env,
    viewport: { width: 360, height: 600 },
    deviceScaleFactor: process.env.CLANKIE_TEST_PICTURES ? 2 : 1,
    args: [
      ...[`--disable-extensions-except=${path}`, `--load-extension=${path}`],
      ...['--disable-gpu', ...THRIFT, ...sites.flags],
    ],
  });
  sandbox.onDispose(() => context.close());
  context.setDefaultTimeout(60_000);
  const faults = [];
  context.on('weberror', (error) => faults.push(error.error().stack));
  const [popup] = context.pages();
  let spare = [];
  return {
    context,
    faults,
    countHosts: () => readFileSync(starts).length,
    sites,
    /** A tab on the conversation. One that an earlier test has done with goes there without a reload. */
    async visit({ id, url }) {
      const page = spare.find((each) => new URL(each.url()).host === new URL(url).host);
      spare = spare.filter((each) => each !== page);
      await page?.evaluate((id) => window.visit(id), id);
      if (page) return page;
      const opened = await context.newPage();
      await opened.goto(url);
      return opened;
    },
    tidy() {
      spare = context.pages().slice(1);
    },
    /** The popup's own page, in a tab, while `page` is the active one. */
    async popupOn(page) {
      await page.bringToFront();
      await popup.goto(`chrome-extension://${id}/popup.html`);
      return popup;
    },
  };
}

export const boxOf = (page) => page.locator('.ProseMirror, textarea');

export async function say(page, text) {
  await page.locator('#controls[data-mode=empty]').waitFor();
  await boxOf(page).fill(text);
  await page.locator('#controls[data-mode=ready]').waitFor();
  await boxOf(page).press('Enter');
}

export const block = (tool, args) => `\`\`\`${JSON.stringify({ tool, args })}\`\`\``;
