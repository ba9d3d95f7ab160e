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

const QUERIES = ['task.list', 'receipt.list', 'conversation.list', 'decisions', 'events.page', 'usage'] as const;

/**
 * Starts the package in `root` on a copy of the store and the settings, and queries it. It can affect nothing: it has
 * no secrets, no port, no programs on its PATH and a separate home.
 */
export async function tryOnCopy(places: Places, root: string, { load }: { load: boolean }): Promise<GenerationInfo> {
  const home = runtimeFiles(places).trial;
  const env = { HOME: home, CLANKIE_HOME: home, PATH: home, ...cacheOf(places) };
  const copy = findPlaces(env);
  const stop = new AbortController();
  let ended: Promise<unknown> | undefined;
  rmSync(home, { recursive: true, force: true });
  makePrivateDirectory(home);
  try {
    copyStore(places.store, copy.store);
    copyTree(places.settings, home, 'settings.json');
    makePrivateDirectory(copy.runtime);
    writeFileSync(runtimeFiles(copy).trialMark, '');
    let output = '';
    let ending: string | undefined;
    const command = [process.execPath, join(root, 'bin/clankie.cjs'), 'serve', '--trial'];
    ended = runTethered(command, { cwd: home, env, signal: stop.signal }, (text) => {
      output = clipStart(output + text, 800);
    }).then((code) => {
      ending = code === null ? 'It was killed.' : `It ended with exit code ${code}.`;
    });
    try {
      const answer = await pollUntil(async () => ending ?? askStatus(copy), { timeoutMs: limits.startSeconds * 1000 });
      if (typeof answer !== 'object') throw new Error(answer ?? `It did not answer within ${limits.startSeconds} s.`);
      return await queryCandidate(copy, load);
    } catch (error) {
      const why = oneLine(`${messageOf(error)} ${ending ? output : ''}`);
      throw new ClankieError('candidate_failed', `It failed its trial on a copy of the store. ${why}`);
    }
  } finally {
    stop.abort();
    await ended;
    rmSync(home, { recursive: true, force: true });
  }
}

async function queryCandidate(copy: Places, load: boolean): Promise<GenerationInfo> {
  const client = new Client(copy);
  const info = await client.call('runtime.describe', { load });
  for (const name of QUERIES) await client.call(name, {});
  const { isError, content } = await client.bridge({ tool: 'herdr_since', input: {} }, {});
  if (isError) throw new Error(`herdr_since gave ${JSON.stringify(content)}`);
  // Trust the format of the copy, not the one that the candidate reports.
  return { ...info, format: inspectStore(copy.store, { newest: Number.POSITIVE_INFINITY, thorough: true }) };
}

// A read-only package keeps its build in the cache.
const cacheOf = ({ home }: Places) => ({ XDG_CACHE_HOME: process.env.XDG_CACHE_HOME || join(home, '.cache') });
