import { ClankieError } from '../core/errors.ts';
import { pollUntil } from '../core/waiting.ts';
import { findProgram, startDetached } from './programs.ts';

const FAILS_WITHIN_MS = 1500;

/** Opens an address in the owner's browser. An opener that keeps running is the browser itself. */
export async function openInBrowser(url: string, errorLog: string): Promise<void> {
  const name = process.env.BROWSER || (process.platform === 'darwin' ? 'open' : 'xdg-open');
  const opener = findProgram(name, process.env) ?? name;
  const { ending } = startDetached([opener, url], { env: process.env as Record<string, string>, cwd: '/', errorLog });
  const ended = await pollUntil(ending, { timeoutMs: FAILS_WITHIN_MS });
  if (ended && ended !== 'exit code 0') throw new ClankieError('program_failed', `${name} failed: ${ended}.`);
}
