import { hash } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename, extname, join } from 'node:path';
import { promisify } from 'node:util';
import { brotliCompress, constants, gzip } from 'node:zlib';
import type * as Esbuild from 'esbuild';
import { build } from '../../core/build.ts';
import { ClankieError, messageOf } from '../../core/errors.ts';

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.png': 'image/png',
  '.webmanifest': 'application/manifest+json',
};

const ENCODERS = {
  br: (body: Buffer) => promisify(brotliCompress)(body, { params: { [constants.BROTLI_PARAM_QUALITY]: 9 } }),
  gzip: (body: Buffer) => promisify(gzip)(body),
};

export type Assets = Map<string, ReturnType<typeof toAsset>>;

/** Bundles web/ in memory, so it needs no folder that it can write to. */
export async function buildAssets(): Promise<Assets> {
  try {
    // esbuild finds its program beside its own code, so it cannot be bundled.
    const esbuild: typeof Esbuild = createRequire(join(build.root, 'package.json'))('esbuild');
    return await gather(esbuild).finally(esbuild.stop);
  } catch (error) {
    throw new ClankieError('build_failed', `The page could not be built. ${messageOf(error)}`);
  }
}

async function gather(esbuild: typeof Esbuild): Promise<Assets> {
  const web = join(build.root, 'web');
  const common = {
    absWorkingDir: web,
    outdir: 'page',
    bundle: true,
    minify: true,
    write: false,
    logLevel: 'silent',
    target: ['chrome111', 'firefox119', 'safari16.4'] as string[],
    tsconfigRaw: { compilerOptions: { jsx: 'react-jsx', jsxImportSource: 'preact' } },
  } as const;
  const { outputFiles } = await esbuild.build({
    ...common,
    entryPoints: ['main.tsx', 'styles/main.css'],
    entryNames: '[name]-[hash]',
    format: 'esm',
    splitting: true,
  });
  const assets: Assets = new Map();
  for (const { path, contents } of outputFiles) assets.set(`/page/${basename(path)}`, toAsset(path, contents, true));
  for (const name of await readdir(join(web, 'static')))
    assets.set(`/page/${name}`, toAsset(name, await readFile(join(web, 'static', name))));

  const paths = [...assets.keys()];
  const findEntry = (plain: string, end: string) =>
    paths.find((path) => path.startsWith('/page/main-') && path.endsWith(end)) ?? plain;
  const html = (await readFile(join(web, 'index.html'), 'utf8')).replace(/\/page\/main(\.\w+)/g, findEntry);
  const shell = ['/', ...paths.filter((path) => /^\/page\/(main-|chunk-|icon\.svg)/.test(path))];
  const define = { SHELL: JSON.stringify(shell) };
  const worker = await esbuild.build({ ...common, entryPoints: ['worker.ts'], define });
  for (const { text } of worker.outputFiles) assets.set('/worker.js', toAsset('worker.js', text));
  return assets.set('/', toAsset('index.html', html));
}

function toAsset(name: string, contents: Uint8Array | string, isNamedByHash = false) {
  const body = Buffer.from(contents);
  const encoded: Partial<Record<keyof typeof ENCODERS, Promise<Buffer>>> = {};
  return {
    headers: {
      'content-type': TYPES[extname(name)] ?? 'application/octet-stream',
      'cache-control': isNamedByHash ? 'max-age=31536000, immutable' : 'no-cache',
      etag: `W/"${hash('sha256', body, 'base64url')}"`,
      vary: 'accept-encoding',
    },
    async encode(accepted: string) {
      const names = accepted.split(',').map((each) => each.trim());
      const encoding = (['br', 'gzip'] as const).find((each) => names.includes(each) && !name.endsWith('.png'));
      if (!encoding) return { body };
      encoded[encoding] ??= ENCODERS[encoding](body);
      return { encoding, body: await encoded[encoding] };
    },
  };
}
