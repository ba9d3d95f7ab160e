import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import manifest from '../../package.json' with { type: 'json' };
import { addClankie } from '../../testkit/clankie.ts';
import { connectTo, enrolDevice, startEdge } from '../../testkit/edge.ts';
import { addPackages, callSteadily } from '../../testkit/generations.ts';
import { makeProject } from '../../testkit/mcp.ts';
import { until } from '../../testkit/until.ts';
import { median, row, time } from '../measure.ts';
import type { Rig } from '../rig.ts';

const CANDIDATE = `${manifest.version}-next`;
const STEADY = { callers: 4, pauseMs: 50 };
const CALM_MS = 1000;

/** Activations and rollbacks, while an SDK client reads and changes through the Edge and repeats nothing itself. */
export async function runtime(rig: Rig) {
  const root = await makeProject(rig.sandbox, 'runtime-project', { 'note.txt': 'one\n', changes: '' });
  const service = await rig.serve({ settings: { 'workstation.roots': [root] } });
  const server = await startEdge(
    rig.sandbox,
    addClankie(rig.sandbox, { env: { CLANKIE_HOME: join(rig.sandbox.root, 'runtime-edge') } }),
  );
  const app = await connectTo(server);
  await enrolDevice(server, service, 'upgraded');
  await service.json(['runtime', 'stage', addPackages(rig.sandbox, service)(CANDIDATE)]);

  let changes = 0;
  const read = () => app.use('fs_read', { path: join(root, 'note.txt') });
  const change = () => app.use('exec', { project_root: root, command: `echo ${changes++} >> changes` });
  const timeCall = (count: number) => time(count % 4 === 0 ? change : read);
  /** The calls from before the command until the link, too, runs that version. */
  async function switchUnderCalls(action: string, version: string) {
    const steady = callSteadily(timeCall, STEADY);
    await sleep(CALM_MS);
    const hasMoved = async () =>
      (await app.use<{ devices: { link_version: string }[] }>('devices')).devices[0]?.link_version === version;
    await service
      .json(['runtime', action])
      .then(() => until('the link to follow', hasMoved, { intervalMs: 200 }))
      .then(() => sleep(CALM_MS))
      .finally(steady.stop);
    return steady.stop();
  }
  const switches = [];
  for (let round = 0; round < rig.scale(5); round++) {
    switches.push(await switchUnderCalls('activate', CANDIDATE));
    switches.push(await switchUnderCalls('rollback', manifest.version));
  }
  await service.json(['stop']);
  await server.kill();

  const errors = switches.flatMap((each) => each.errors);
  const times = switches.flatMap((each) => each.replies);
  const ran = readFileSync(join(root, 'changes'), 'utf8').split('\n').slice(0, -1);
  const distinct = new Set(ran).size;
  const during = `${switches.length} activations and rollbacks under calls through the Edge`;
  return [
    row({
      what: `${during}: failed`,
      value: errors.length,
      unit: 'calls',
      baseline: ['made', times.length + errors.length],
      target: { atMost: 0 },
      note: errors[0]?.message,
    }),
    row({
      what: `${during}: run twice or never`,
      value: ran.length - distinct + (changes - distinct),
      unit: 'changes',
      baseline: ['made', changes],
      target: { atMost: 0 },
    }),
    row({
      what: 'The longest that a switch holds a call, at the median',
      value: median(switches.map(({ replies }) => Math.max(...replies))),
      unit: 'ms',
      baseline: ['the median call', median(times)],
      note: 'with no supervisor, which would add its pause before a restart',
    }),
  ];
}
