import { createHash } from 'node:crypto';
import { globSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { launcher } from '../../core/build.ts';
import { type GenerationPointer, readPointer, runtimeFiles } from '../../core/generation.ts';
import type { Places } from '../../core/places.ts';

export const installedRoot = dirname(dirname(launcher));

export function savePointer(places: Places, pointer: GenerationPointer): void {
  writeFileAtomic.sync(runtimeFiles(places).pointer, `${JSON.stringify(pointer, null, 2)}\n`, { mode: 0o600 });
}

/** The switch itself: every later start runs the generation that the pointer names. */
export function movePointer(places: Places, change: Partial<GenerationPointer>): GenerationPointer {
  const pointer = { ...readPointer(places), at: Date.now(), ...change };
  // The previous generation's pid files would read as a crash of the new one.
  const { started, linkStarted } = runtimeFiles(places);
  for (const mark of [started, linkStarted]) rmSync(mark, { force: true });
  savePointer(places, pointer);
  return pointer;
}

/** Hashes content, since a new build from Git keeps its version. Every version must compute this identically. */
export function digestInstalled(): string {
  const hash = createHash('sha256');
  for (const name of globSync(['package.json', 'src/**/*.ts'], { cwd: installedRoot }).sort())
    hash.update(readFileSync(join(installedRoot, name)));
  return hash.digest('hex');
}

/** The warning for an owner who upgraded the installed package while another generation is active. */
export function findUnusedUpgrade(places: Places): { message: string; hint: string } | null {
  const { active, installed } = readPointer(places);
  if (!active.root || installed === digestInstalled()) return null;
  const { version } = JSON.parse(readFileSync(join(installedRoot, 'package.json'), 'utf8'));
  return {
    message: `The installed package has changed, to ${version}, and does not run: generation ${active.id} is active.`,
    hint: `Run \`clankie runtime activate installed\` to move to it, or \`clankie runtime activate ${active.id}\` to stay.`,
  };
}
