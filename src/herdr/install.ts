import { createHash } from 'node:crypto';
import { mkdir, open, rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import * as z from 'zod';
import { ClankieError, messageOf } from '../core/errors.ts';
import { tryParseJson } from '../core/json.ts';
import { limits } from '../core/limits.ts';

export const OFFICIAL_MANIFEST = 'https://herdr.dev/latest.json';

const SYSTEMS: Record<string, string> = { linux: 'linux', darwin: 'macos' };
const PROCESSORS: Record<string, string> = { x64: 'x86_64', arm64: 'aarch64' };
const DEADLINE_MS = 10 * 60 * 1000;

const manifestSchema = z.object({
  version: z.string(),
  assets: z.record(z.string(), z.unknown()),
  sha256: z.record(z.string(), z.unknown()).default({}),
});

export const releasePlatform = (): string =>
  `${SYSTEMS[process.platform] ?? process.platform}-${PROCESSORS[process.arch] ?? process.arch}`;

/** Downloads herdr's release to `path`. The file appears only once its SHA-256 is the manifest's. */
export async function installHerdr(manifestUrl: string, path: string) {
  const { version, url, sha256 } = await findRelease(manifestUrl);
  await mkdir(dirname(path), { recursive: true });
  const partial = `${path}.${process.pid}.partial`;
  const file = await open(partial, 'w', 0o600);
  try {
    const hash = createHash('sha256');
    for await (const chunk of download(url, limits.downloadBytes)) {
      hash.update(chunk);
      await file.appendFile(chunk);
    }
    const actual = hash.digest('hex');
    if (actual !== sha256) throw failed(`The download's SHA-256 is ${actual}, and the manifest says ${sha256}.`);
    await file.chmod(0o755);
    await file.sync();
    // Linux refuses to run a program that is still open for writing.
    await file.close();
    await rename(partial, path);
    return { version, sha256 };
  } finally {
    await file.close();
    await rm(partial, { force: true });
  }
}

async function findRelease(manifestUrl: string) {
  const body = Buffer.concat(await Array.fromAsync(download(manifestUrl, limits.manifestBytes))).toString();
  const manifest = tryParseJson(manifestSchema, body);
  if (!manifest) throw failed(`${manifestUrl} is not a herdr release manifest.`);
  const platform = releasePlatform();
  const [url, sha256] = [manifest.assets[platform], manifest.sha256[platform]];
  if (typeof url !== 'string') throw failed(`herdr ${manifest.version} has no release for ${platform}.`);
  if (typeof sha256 !== 'string' || !/^[\da-f]{64}$/i.test(sha256)) {
    throw failed(`The manifest has no SHA-256 for ${platform}, so the download could not be checked.`);
  }
  return { version: manifest.version, url, sha256: sha256.toLowerCase() };
}

async function* download(url: string, maxBytes: number): AsyncGenerator<Uint8Array> {
  requireSecure(url);
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(DEADLINE_MS) });
    requireSecure(response.url);
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    let size = 0;
    for await (const chunk of response.body ?? []) {
      size += chunk.length;
      if (size > maxBytes) throw new Error(`it is larger than ${maxBytes} bytes`);
      yield chunk;
    }
  } catch (error) {
    if (error instanceof ClankieError) throw error;
    throw failed(`Could not download ${url}: ${messageOf(Object(error).cause ?? error)}.`);
  }
}

function requireSecure(url: string): void {
  const { protocol, hostname = '' } = URL.parse(url) ?? {};
  const isLoopback = ['127.0.0.1', 'localhost', '[::1]'].includes(hostname);
  if (protocol !== 'https:' && !(protocol === 'http:' && isLoopback)) throw failed(`${url} is not an https address.`);
}

const failed = (message: string) => new ClankieError('download_failed', `${message} Nothing was installed.`);
