import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '../../client/client.ts';
import { ClankieError, messageOf } from '../../core/errors.ts';
import { makePrivateDirectory } from '../../core/files.ts';
import { runtimeFiles } from '../../core/generation.ts';
import { limits } from '../../core/limits.ts';
import { findPlaces, type Places } from '../../core/places.ts';
import { inspectStore } from '../../core/store.ts';
import { clipStart, oneLine } from '../../core/text.ts';
import { pollUntil } from '../../core/waiting.ts';
import { runTethered } from '../../hosts/programs.ts';
import { copyStore } from '../backup/backup.ts';
import { copyTree } from '../backup/contents.ts';
import { askStatus } from '../status.ts';
import type { GenerationInfo } from './generation-store.ts';

const READINGS = ['task.list', 'receipt.list', 'conversation.list', 'decisions', 'events.page', 'usage'] as const;

/**
 * Starts the package in `root` on a copy of the store and the settings, and questions it. It leads nothing, and has
 * nothing to act with either: no secret, no port, no program on its PATH and a home of its own.
 */
export async function tryOnCopy(places: Places, root: string, { load }: { load: boolean }): Promise<GenerationInfo> {
  const home = runtimeFiles(places).trial;
  const env = { HOME: home, CLANKIE_HOME: home, PATH: home, ...cacheOf(places) };
  const copy = findPlaces(env);
  const over = new AbortController();
  let ended: Promise<unknown> | undefined;
  rmSync(home, { recursive: true, force: true });
  makePrivateDirectory(home);
  try {
    copyStore(places.store, copy.store);
    copyTree(places.settings, home, 'settings.json');
    makePrivateDirectory(copy.runtime);
    writeFileSync(runtimeFiles(copy).trialMark, '');
    let said = '';
    let ending: string | undefined;
    const command = [process.execPath, join(root, 'bin/clankie.cjs'), 'serve', '--trial'];
    ended = runTethered(command, { cwd: home, env, signal: over.signal }, (text) => {
      said = clipStart(said + text, 800);
    }).then((code) => {
      ending = code === null ? 'It was killed.' : `It ended with exit code ${code}.`;
    });
    try {
      const answer = await pollUntil(async () => ending ?? askStatus(copy), { timeoutMs: limits.startSeconds * 1000 });
      if (typeof answer !== 'object') throw new Error(answer ?? `It did not answer within ${limits.startSeconds} s.`);
      return await question(copy, load);
    } catch (error) {
      const why = oneLine(`${messageOf(error)} ${ending ? said : ''}`);
      throw new ClankieError('candidate_failed', `It failed its trial on a copy of the store. ${why}`);
    }
  } finally {
    over.abort();
    await ended;
    rmSync(home, { recursive: true, force: true });
  }
}

async function question(copy: Places, load: boolean): Promise<GenerationInfo> {
  const client = new Client(copy);
  const traits = await client.call('runtime.describe', { load });
  for (const name of READINGS) await client.call(name, {});
  const { isError, content } = await client.bridge({ tool: 'herdr_since', input: {} }, {});
  if (isError) throw new Error(`herdr_since gave ${JSON.stringify(content)}`);
  // What it did to the copy counts, not what it says of itself.
  return { ...traits, format: inspectStore(copy.store, { newest: Number.POSITIVE_INFINITY, thorough: true }) };
}

// An installed package that is read-only has its build there.
const cacheOf = ({ home }: Places) => ({ XDG_CACHE_HOME: process.env.XDG_CACHE_HOME || join(home, '.cache') });
