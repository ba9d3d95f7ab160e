import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stopLink } from '../../src/control/edge/link.ts';
import { limits } from '../../src/core/limits.ts';
import { succeeded } from '../../src/integrations/mcp/result.ts';
import {
  addEdgeRelay,
  type Connector,
  connectTo,
  type Edge,
  type EdgeRelay,
  enrolDevice,
  simulateDevice,
  startEdge,
} from '../../testkit/edge.ts';
import { connect, makeProject } from '../../testkit/mcp.ts';
import { until } from '../../testkit/until.ts';
import { type Baseline, format, interleave, median, row, time } from '../measure.ts';
import type { Rig, Service } from '../rig.ts';

const AT_ONCE = 8;
const DEVICES = 200;
const RETRY_MS = 100;

/** The Edge on workerd, on this computer, so the figures hold no network. */
export async function edge(rig: Rig) {
  const root = await makeProject(rig.sandbox, 'edge-project', { 'note.txt': 'one\n' });
  const service = await rig.serve({ settings: { 'workstation.roots': [root] } });
  const server = await startEdge(rig.sandbox);
  const app = await connectTo(server);
  await enrolDevice(server, service, 'direct');
  const rows = await timeCalls(rig, service, app, root);
  await service.json(['edge', 'leave']);

  const relay = await addEdgeRelay(server);
  await enrolDevice(server, service, 'shaky', relay.url);
  rows.push(...(await changeWhileCutting(rig.scale(1000), app, relay, root)));
  await stopLink(service.places);
  await service.stop();
  rows.push(await holdDevices(rig, server, app));
  await server.kill();
  return rows;
}

/** The same SDK client makes the same call on the service's own `/mcp`, and through the Edge. */
async function timeCalls(rig: Rig, clankie: Service, app: Connector, root: string) {
  const local = await connect({ sandbox: rig.sandbox, clankie });
  const calls: Record<string, (client: Pick<Connector, 'use'>) => Promise<unknown>> = {
    'a read': (client) => client.use('fs_read', { path: join(root, 'note.txt') }),
    'a change': (client) => client.use('call', { method: 'clankie.unpause' }),
  };
  const rows = [];
  for (const [what, call] of Object.entries(calls)) {
    const probes = { local: () => time(() => call(local)), edge: () => time(() => call(app)) };
    await interleave(20, probes);
    const samples = await interleave(rig.scale(300), probes);
    rows.push(
      row({
        what: `The Edge adds to ${what}, at the median`,
        value: median(samples.edge) - median(samples.local),
        unit: 'ms',
        baseline: ["the call on the service's own /mcp", median(samples.local)],
        target: { under: 10 },
        note: `${format(median(samples.edge))} ms through the Edge, ${samples.edge.length} samples`,
      }),
    );
  }
  await local.client.close();
  return rows;
}

/**
 * Each change appends its number to a file. A client that is told `not_delivered` issues it again under a NEW key, as
 * that allows, so a wrong one shows as a duplicate too. One told `delivery_unknown` retries its key or asks its receipt.
 */
async function changeWhileCutting(total: number, app: Connector, relay: EdgeRelay, root: string) {
  const log = join(root, 'changes');
  appendFileSync(log, '');
  const readLog = () => readFileSync(log, 'utf8').split('\n').slice(0, -1);
  const [notDelivered, seen] = [new Set<string>(), { cuts: 0, unknown: 0 }];

  async function change(number: number) {
    for (let issue = 0; ; ) {
      const key = `${number}.${issue}`;
      const answer = await app.attempt<{ delivery_state?: string; receipt_id?: string }>('exec', {
        project_root: root,
        command: `echo ${key} >> changes`,
        idempotency_key: key,
      });
      if (answer.ok) return;
      let state = answer.delivery_state;
      if (!state) throw new Error(`A change failed: ${JSON.stringify(answer)}`);
      if (state === 'delivery_unknown') seen.unknown++;
      if (state === 'delivery_unknown' && Math.random() < 0.5) {
        const settled = async () =>
          (await app.call<{ result: { delivery_state: string } }>('clankie.receipt.show', { id: answer.receipt_id }))
            .result.delivery_state;
        await until('a receipt to settle', async () => (await settled()) !== 'delivery_unknown');
        state = await settled();
      }
      if (state === 'delivered') return;
      if (state === 'not_delivered') notDelivered.add(`${number}.${issue++}`);
      await sleep(RETRY_MS);
    }
  }
  let isDone = false;
  async function cutAtRandom() {
    for (; !isDone; seen.cuts++) {
      await sleep(300 + Math.random() * 900);
      relay.drops = (['up', 'down'] as const)[Math.floor(Math.random() * 3)] ?? null;
      await sleep(Math.random() * 100);
      // The first cut outlasts the Edge's grace period, so that some calls find the device offline.
      relay.isDown = seen.cuts === 0;
      relay.cut();
      if (relay.isDown) await sleep((limits.edgeGraceSeconds + 1) * 1000);
      relay.isDown = false;
    }
  }
  const numbers = Array(total).keys();
  const cutting = cutAtRandom();
  const work = async () => {
    for (const number of numbers) await change(number);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work)).finally(() => (isDone = true));
  await cutting;

  const ran = readLog();
  const distinct = new Set(ran.map((key) => key.split('.')[0])).size;
  const count = (what: string, value: number, baseline: Baseline) =>
    row({
      what: `${total} keyed changes, link cut ${seen.cuts} times: ${what}`,
      value,
      unit: 'changes',
      baseline,
      target: { atMost: 0 },
    });
  return [
    count('run twice or never', ran.length - distinct + (total - distinct), [
      'answered `delivery_unknown`',
      seen.unknown,
    ]),
    count('wrong `not_delivered`', ran.filter((key) => notDelivered.has(key)).length, [
      'answered `not_delivered`',
      notDelivered.size,
    ]),
  ];
}

/** Each is the real link's socket and heartbeat. They are left for longer than silence is allowed, and then called. */
async function holdDevices(rig: Rig, server: Edge, app: Connector) {
  const links = [];
  for (let number = 0; number < DEVICES; number++) {
    const name = `simulated-${number}`;
    const link = (await simulateDevice(server, name)).link({ answer: async () => ({ result: succeeded({ name }) }) });
    await link.is('connected');
    links.push({ name, ...link });
  }
  const seconds = rig.scale(limits.linkSilenceSeconds * 2);
  await sleep(seconds * 1000);
  let lost = 0;
  for (const { name, states, stop } of links) {
    if ((await app.attempt<{ name?: string }>('inspect', { device: name })).name !== name || states.length > 1) lost++;
    stop();
  }
  return row({
    what: `Simulated devices that dropped or answered wrongly in ${seconds} s`,
    value: lost,
    unit: 'devices',
    baseline: ['connected', DEVICES],
    target: { atMost: 0 },
  });
}
