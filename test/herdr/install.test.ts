import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { describe, expect, test } from 'vitest';
import { releasePlatform } from '../../src/herdr/install.ts';
import { isHerdrSystemWide } from '../../testkit/herdr/system-wide.ts';
import { FAR, tryLimit } from '../../testkit/limits.ts';
import { createWorld } from '../../testkit/world.ts';

function* blanks(bytes) {
  const piece = Buffer.alloc(1_000_000, ' ');
  for (let left = bytes; left > 0; left -= piece.length) yield piece.subarray(0, left);
}

async function setUp() {
  const { sandbox, clankie } = await createWorld({ herdr: false, start: false });
  const program = Buffer.from(`#!/bin/sh\nexec '${sandbox.herdr.path}' "$@"\n`);
  const site = { program, sha256: createHash('sha256').update(program).digest('hex'), asset: '/redirect' };
  const server = createServer(({ url }, response) => {
    const platform = releasePlatform();
    const manifest = {
      version: '9.9.9',
      assets: { [platform]: new URL(site.asset, origin) },
      sha256: { [platform]: site.sha256 },
    };
    if (url === '/latest.json') response.end(JSON.stringify(manifest).padEnd(site.manifestBytes));
    else if (url === '/redirect') response.writeHead(302, { location: '/herdr' }).end();
    else if (url === '/herdr') response.end(site.program);
    else if (url === '/cut') response.writeHead(200, { 'content-length': 9999 }).write('x', () => response.destroy());
    else if (url.startsWith('/blanks/')) pipeline(blanks(Number(url.slice(8))), response).catch(() => {});
    else response.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  sandbox.onDispose(() => server.close());
  const origin = `http://127.0.0.1:${server.address().port}`;
  const path = join(sandbox.home, '.local/bin/herdr');
  return { clankie, site, path, origin, args: ['herdr', 'install', '--manifest', `${origin}/latest.json`] };
}

describe.skipIf(isHerdrSystemWide)('where herdr is not installed system-wide', () => {
  test('it installs the release, which the next start uses, and never replaces a herdr', async () => {
    const { clankie, site, path, args } = await setUp();
    expect(await clankie.json(args)).toEqual({ installed: true, path, version: '9.9.9', sha256: site.sha256 });
    expect([readFileSync(path), statSync(path).mode & 0o777]).toEqual([site.program, 0o755]);
    expect((await clankie.start()).herdr).toMatchObject({ reachable: true, active: { session: 'clankie' } });
    expect(await clankie.json(args)).toMatchObject({ installed: false, path });
  });

  test('a download that cannot be trusted leaves nothing behind', async () => {
    const { clankie, site, path, origin, args } = await setUp();
    const good = { ...site };
    for (const [change, part] of [
      [{ program: Buffer.from('tampered') }, `and the manifest says ${site.sha256}.`],
      [{ sha256: undefined }, 'The manifest has no SHA-256'],
      [{ asset: '/missing' }, 'HTTP 404'],
      [{ asset: '/cut' }, `Could not download ${origin}/cut`],
      [{ asset: 'file:///etc/hosts' }, 'is not an https address'],
    ]) {
      Object.assign(site, good, change);
      expect(await clankie.failure(args)).toMatchObject({
        code: 'download_failed',
        message: expect.stringContaining(part),
      });
      expect(existsSync(dirname(path)) ? readdirSync(dirname(path)) : []).toEqual([]);
    }
  });

  const refusal = (url, most) => ({
    code: 'download_failed',
    message: `Could not download ${url}: it is larger than ${most} bytes. Nothing was installed.`,
  });

  tryLimit('manifestBytes', 'a full one is read, and a release given in its place is not', async (bytes) => {
    const { clankie, site, origin, args } = await setUp();
    const release = `${origin}/blanks/${bytes * 300}`;
    expect(await clankie.failure(args.with(-1, release))).toMatchObject(refusal(release, bytes));
    site.manifestBytes = bytes;
    expect(await clankie.json(args)).toMatchObject({ installed: true });
  });

  tryLimit('downloadBytes', 'a full release is installed, and a larger one is not', async (bytes) => {
    const { clankie, site, path, origin, args } = await setUp();
    site.asset = `/blanks/${bytes * FAR}`;
    expect(await clankie.failure(args)).toMatchObject(refusal(origin + site.asset, bytes));
    expect(readdirSync(dirname(path))).toEqual([]);

    const hash = createHash('sha256');
    for (const piece of blanks(bytes)) hash.update(piece);
    Object.assign(site, { asset: `/blanks/${bytes}`, sha256: hash.digest('hex') });
    expect(await clankie.json(args)).toMatchObject({ installed: true, sha256: site.sha256 });
    expect(statSync(path).size).toBe(bytes);
  });
});
