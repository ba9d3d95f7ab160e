import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { brotliCompressSync, brotliDecompressSync } from 'node:zlib';
import { LOOKS } from './looks.ts';

// An agent's screens are megabytes of text that mostly repeats.
const fileOf = (agent) => join(import.meta.dirname, '../../fixtures/looks', `${agent}.json.br`);

/** An agent's real screens, by look and then by state. */
export const recordingsOf = (agent) =>
  existsSync(fileOf(agent)) ? JSON.parse(brotliDecompressSync(readFileSync(fileOf(agent))).toString()) : {};

export function saveRecording(agent, look, screens) {
  const all = { ...recordingsOf(agent), [look]: screens };
  const text = JSON.stringify(Object.fromEntries(Object.keys(LOOKS[agent]).map((name) => [name, all[name]])));
  mkdirSync(dirname(fileOf(agent)), { recursive: true });
  // The scratch folder's name is replaced by one as long, so that no column moves.
  writeFileSync(fileOf(agent), brotliCompressSync(text.replace(/\/tmp\/ck\w{6}/g, '/home/example')));
}
