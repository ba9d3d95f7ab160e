import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join } from 'node:path';
import type * as Esbuild from 'esbuild';
import writeFileAtomic from 'write-file-atomic';
import { build, launcher } from '../../core/build.ts';
import { ClankieError, messageOf } from '../../core/errors.ts';

const read = (path: string) => readFileSync(join(build.root, path));

/** Builds extension/ into a folder that a browser can load. Returns its id, derived from the manifest's key. */
export function bundleExtension(folder: string): string {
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
