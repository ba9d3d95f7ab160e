import { readFileSync } from 'node:fs';
import { join } from 'node:path';

type Build = { root: string; version: string };
declare const BUILD: Build | undefined;

/** Where Clankie is installed, and its version. The bundler fills this in; tests run the source as it is. */
export const build: Build = typeof BUILD === 'undefined' ? readFromSource() : BUILD;

// Set by the installed package's launcher when it hands over to a generation.
const ENTRY = Symbol.for('clankie.entry');
const entry: { launcher: string; generation: string } | undefined = Reflect.get(globalThis, ENTRY);

/** The script that starts Clankie. It belongs to the installed package, and picks the active generation. */
export const launcher = entry?.launcher ?? join(build.root, 'bin/clankie.cjs');

/** The generation whose code this is. */
export const generation = entry?.generation ?? 'installed';

function readFromSource(): Build {
  const root = join(import.meta.dirname, '../..');
  return { root, version: JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).version };
}
