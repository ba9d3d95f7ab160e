import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { get, type IncomingMessage, request } from 'node:http';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { present } from '../../testkit/present.ts';
import { until } from '../../testkit/until.ts';
import { describeSpread, interleave, ranked, row } from '../measure.ts';
import type { Rig, Service } from '../rig.ts';

const VIEWERS = 200;
const MARK = /"service\.(un)?paused"/;

// The least that any Node server does: no store, no journal and no credential.
const BARE_SERVER = `const viewers = [];
const server = require('node:http').createServer((request, response) => {
  if (request.url.endsWith('watch')) return viewers.push(response), response.write('"beat"\\n');
  for (const viewer of viewers) viewer.write('"service.paused"\\n');
  response.end();
}).listen(0, '127.0.0.1', () => console.log(server.address().port));`;

export async function phone(rig: Rig) {
  const service = await rig.settledService();
  const url = present((await service.client.call('status', {})).url, 'address of the page');
  return [await firstLoad(url), await fanOut(rig, service, url)];
}

/** The page, and all that it names or imports before anybody opens a terminal, as gzip: brotli needs HTTPS. */
async function firstLoad(url: string) {
  const paths = new Set(['/', '/worker.js']);
  let [sent, plain] = [0, 0];
  for (const path of paths) {
    const [response] = await once(get(url + path, { headers: { 'accept-encoding': 'gzip' } }), 'response');
    if (response.statusCode !== 200) throw new Error(`${path} gave ${response.statusCode}.`);
    const body = await buffer(response);
    const content = response.headers['content-encoding'] ? gunzipSync(body) : body;
    [sent, plain] = [sent + body.length, plain + content.length];
    for (const [, name] of content.toString().matchAll(/(?:(?:href|src)="\/page|(?:from|import)"\.)\/([^"]+)"/g))
      paths.add(`/page/${name}`);
  }
  return row({
    what: "The page's first load, compressed",
    value: sent / 1000,
    unit: 'KB',
    baseline: ['not compressed', plain / 1000],
    target: { under: 100 },
    note: `${paths.size} files`,
  });
}

/** From sending a change to each viewer's reading its event, so the commit is included. The viewers share this process. */
async function fanOut(rig: Rig, service: Service, url: string) {
  const viewer = await service.client.call('client.add', { name: 'viewers', grants: ['read', 'agents', 'approve'] });
  const token = present(viewer.token, 'token');
  const bare = spawn(process.execPath, ['-e', BARE_SERVER], { stdio: ['ignore', 'pipe', 'inherit'] });
  const open: IncomingMessage[] = [];
  try {
    const [port] = await once(bare.stdout, 'data');
    const samples = await interleave(2 * rig.scale(25), {
      clankie: await addViewers(url, token, open),
      bare: await addViewers(`http://127.0.0.1:${Number(port)}`, token, open),
    });
    const [ours, theirs] = [samples.clankie.flat(), samples.bare.flat()];
    const p95 = (values: number[]) => ranked(values, Math.ceil(values.length * 0.95) - 1);
    return row({
      what: `A journal event reaches ${VIEWERS} viewers, 95th percentile`,
      value: p95(ours),
      unit: 'ms',
      baseline: ['a bare Node server', p95(theirs)],
      target: { atMost: 100 },
      note: describeSpread(ours),
    });
  } finally {
    for (const response of open) response.destroy();
    bare.kill();
    await service.client.call('client.revoke', { client: 'viewers' });
  }
}

/** Gives the probe that makes one event and times it to every viewer. */
async function addViewers(url: string, token: string, open: IncomingMessage[]) {
  const options = { method: 'POST', headers: { authorization: `Bearer ${token}` } };
  const post = async (name: string): Promise<IncomingMessage> =>
    (await once(request(`${url}/v1/${name}`, options).end(), 'response'))[0];
  let readAt: number[] = [];
  for (let count = 0; count < VIEWERS; count++) {
    const input = await post('page.watch');
    open.push(input);
    createInterface({ input })
      .on('line', (line) => line.length < 200 && MARK.test(line) && readAt.push(performance.now()))
      .on('error', () => {});
  }
  let isPaused = false;
  return async () => {
    await sleep(100);
    readAt = [];
    isPaused = !isPaused;
    const start = performance.now();
    (await post(isPaused ? 'pause' : 'unpause')).resume();
    await until('every viewer to read the event', () => readAt.length === VIEWERS);
    return readAt.map((at) => at - start);
  };
}
