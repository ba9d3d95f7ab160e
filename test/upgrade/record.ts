// Records test/fixtures/released/. Usage: node test/upgrade/record.ts CHECKOUT_OF_THE_RELEASE
import { realpathSync } from 'node:fs';
import { saveFixture } from './fixture.ts';
import { createMachine } from './machine.ts';
import { playScene } from './scene.ts';

const [checkout] = process.argv.slice(2).map((path) => realpathSync(path));
if (!checkout) throw new Error('Give the path of a checkout of the release, with its dependencies installed.');

const machine = await createMachine();
try {
  const { herdr, proxy } = await machine.startHerdr();
  const shown = await playScene(machine, { herdr, proxy, checkout });
  // herdr saves its panes as it stops.
  await herdr.stop();
  saveFixture(machine, checkout, shown);
} finally {
  await machine.sandbox.dispose();
}
