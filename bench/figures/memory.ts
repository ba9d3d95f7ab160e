import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { readRss } from '../../testkit/memory.ts';
import { present } from '../../testkit/present.ts';
import { type Baseline, row } from '../measure.ts';
import type { Rig } from '../rig.ts';

/** The service's highest resident memory in the seconds after it is healthy, and in those after its first turn. */
export async function memory(rig: Rig) {
  await rig.stopService();
  const options = { env: rig.sandbox.env, extendEnv: false, reject: false };
  const bare = execa(process.execPath, ['-e', 'process.stdin.resume()'], options);
  const service = await rig.serve();
  async function highest() {
    let most = 0;
    for (let sample = 0; sample < rig.scale(15); sample++) {
      most = Math.max(most, readRss(service.pid));
      await sleep(200);
    }
    return most;
  }

  const before = await highest();
  await service.ask('who needs me?');
  const after = await highest();
  const baseline: Baseline = ['an idle Node', readRss(present(bare.pid, 'pid of Node'))];
  bare.kill();
  await service.stop();
  return [
    row({ what: 'RSS before the first turn', value: before, unit: 'MB', baseline, target: { under: 110 } }),
    row({ what: 'RSS after it', value: after, unit: 'MB', baseline, target: { under: 220 } }),
  ];
}
