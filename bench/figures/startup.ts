import { describeSpread, interleave, median, row, timeProgram } from '../measure.ts';
import type { Rig } from '../rig.ts';

/** From launching `clankie serve` on a new home to the first status that counts the whole fleet. */
export async function startup(rig: Rig) {
  await rig.stopService();
  async function serve() {
    const service = await rig.serve();
    await service.stop();
    return service.startupMs;
  }
  // Clankie builds itself on its very first run.
  await serve();
  const node = () => timeProgram(process.execPath, ['-e', '0'], rig.sandbox.env);
  const samples = await interleave(rig.scale(7), { serve, node });
  return [
    row({
      what: '`serve` to healthy',
      value: median(samples.serve),
      unit: 'ms',
      baseline: ['`node -e 0`', median(samples.node)],
      target: { atMost: 1000 },
      note: `median of ${describeSpread(samples.serve)}`,
    }),
  ];
}
