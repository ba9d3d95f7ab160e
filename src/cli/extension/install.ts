import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import type * as Esbuild from 'esbuild';
import writeFileAtomic from 'write-file-atomic';
import { build, launcher } from '../../core/build.ts';
import { NATIVE_HOST } from '../../core/chats.ts';
import { ClankieError, messageOf } from '../../core/errors.ts';
import { makePrivateDirectory } from '../../core/files.ts';
import type { Places } from '../../core/places.ts';
import { storedExec } from '../../hosts/node.ts';
import { renderExports } from '../launch-script.ts';

/** Each browser's data folder, relative to the system's config folder. */
const BROWSERS = {
  chrome: { linux: 'google-chrome', darwin: 'Google/Chrome' },
  chromium: { linux: 'chromium', darwin: 'Chromium' },
  edge: { linux: 'microsoft-edge', darwin: 'Microsoft Edge' },
  brave: { linux: 'BraveSoftware/Brave-Browser', darwin: 'BraveSoftware/Brave-Browser' },
};

/** Builds the extension and registers its host with the browsers, and in `userDataDir` if given. */
export function installExtension(places: Places, userDataDir?: string) {
  makePrivateDirectory(places.state);
  const id = bundleExtension(places.extension);
  const host = hostOf(places);
  writeFileAtomic.sync(host, renderHostScript(places), { mode: 0o700 });
  const allowed_origins = [`chrome-extension://${id}/`];
  const manifest = { name: NATIVE_HOST, description: 'Clankie', path: host, type: 'stdio', allowed_origins };
  const browsers = listManifests(places, userDataDir);
  const replaced = browsers.map(({ file }) => readHost(file)).find((path) => path && path !== host) ?? null;
  for (const { file } of browsers) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileAtomic.sync(file, `${JSON.stringify(manifest, null, 2)}\n`);
  }
  return { path: places.extension, id, host, browsers, replaced };
}

/** A manifest that starts another home's host is left alone. */
export function uninstallExtension(places: Places, userDataDir?: string) {
  const browsers = listManifests(places, userDataDir).filter(({ file }) => readHost(file) === hostOf(places));
  for (const path of [...browsers.map(({ file }) => file), hostOf(places), places.extension])
    rmSync(path, { recursive: true, force: true });
  return { browsers };
}

export function listManifests({ home, configHome }: Places, userDataDir?: string, platform = process.platform) {
  const folders = Object.entries(BROWSERS).map(([browser, { linux, darwin }]) => ({
    browser,
    folder: platform === 'darwin' ? join(home, 'Library/Application Support', darwin) : join(configHome, linux),
  }));
  if (userDataDir) folders.push({ browser: 'other', folder: userDataDir });
  const manifest = `NativeMessagingHosts/${NATIVE_HOST}.json`;
  return folders.map(({ browser, folder }) => ({ browser, file: join(folder, manifest) }));
}

const hostOf = ({ state }: Places) => join(state, 'extension-host');

function readHost(manifest: string): string | undefined {
  try {
    return JSON.parse(readFileSync(manifest, 'utf8')).path;
  } catch {
    return undefined;
  }
}

function renderHostScript(places: Places): string {
  return [
    '#!/bin/sh',
    "# The native host of Clankie's browser extension.",
    'unset CLANKIE_HOME CLANKIE_CAPTAIN_TURN XDG_CONFIG_HOME XDG_STATE_HOME',
    ...renderExports(places),
    `${storedExec(places)} extension host\n`,
  ].join('\n');
}

const read = (path: string) => readFileSync(join(build.root, path));

/** Builds extension/ into a folder that a browser can load. Returns its id, derived from the manifest's key. */
function bundleExtension(folder: string): string {
  const manifest = { ...JSON.parse(read('extension/manifest.json').toString()), version: build.version.split('-')[0] };
  const files = {
    ...compile(),
    'popup.html': read('extension/popup/popup.html'),
    'icon.png': read('web/static/icon-192.png'),
    'manifest.json': `${JSON.stringify(manifest, null, 2)}\n`,
  };
  mkdirSync(folder, { recursive: true });
  for (const [name, contents] of Object.entries(files)) writeFileAtomic.sync(join(folder, name), contents);
  const digest = createHash('sha256').update(Buffer.from(manifest.key, 'base64')).digest('hex');
  return digest.slice(0, 32).replace(/./g, (digit) => String.fromCharCode(97 + Number.parseInt(digit, 16)));
}

function compile(): Record<string, string> {
  try {
    // esbuild finds its program beside its own code, so it cannot be bundled.
    const esbuild: typeof Esbuild = createRequire(launcher)('esbuild');
    const bundle = (format: Esbuild.Format, entryPoints: Record<string, string>) =>
      esbuild.buildSync({
        absWorkingDir: join(build.root, 'extension'),
        outdir: 'built',
        entryPoints,
        format,
        bundle: true,
        write: false,
        logLevel: 'silent',
        target: 'chrome120',
        tsconfigRaw: { compilerOptions: { jsx: 'react-jsx', jsxImportSource: 'preact' } },
      }).outputFiles;
    const outputs = [
      ...bundle('iife', { tab: 'tab/main.ts', worker: 'worker/main.ts' }),
      ...bundle('esm', { popup: 'popup/main.tsx', style: 'popup/popup.css' }),
    ];
    return Object.fromEntries(outputs.map(({ path, text }) => [basename(path), text]));
  } catch (error) {
    throw new ClankieError('build_failed', `The extension could not be built. ${messageOf(error)}`);
  }
}
