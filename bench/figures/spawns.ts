import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from '../../testkit/quote.ts';
import { row } from '../measure.ts';
import { readChildTraces } from '../proc.ts';
import type { Rig } from '../rig.ts';

/** How many turns start a process, by the kernel's account of the service's children and a herdr that logs its runs. */
export async function spawns(rig: Rig) {
  await rig.stopService();
  const { sandbox, model, herdr, agents } = rig;
  const folder = join(sandbox.root, 'logging');
  const log = join(folder, 'runs');
  mkdirSync(folder);
  const script = `#!/bin/sh\necho "$*" >>${quote(log)}\nexec ${quote(sandbox.herdr.path)} "$@"\n`;
  writeFileSync(join(folder, 'herdr'), script, { mode: 0o755 });
  const service = await rig.serve({ env: { PATH: `${folder}:${sandbox.env.PATH}` } });

  const turns = rig.scale(20);
  const seat = { socket: herdr.socket, pane_id: agents[0].pane_id };
  // Reading the log fails unless start-up wrote it, which shows that this is the herdr that the service runs.
  const observe = () => `${readChildTraces(service.pid)}\n${readFileSync(log, 'utf8')}`;
  async function countSpawning() {
    const seen = [observe()];
    for (let at = 0; at < turns; at++) {
      await service.client.call('ask', { text: 'who needs me?', seat: at % 2 ? seat : undefined });
      if (!model.requests.at(-1)?.lastUserText.includes('<census>')) throw new Error('A turn had no census.');
      seen.push(observe());
    }
    return seen.slice(1).filter((traces, at) => traces !== seen[at]).length;
  }

  const plain = await countSpawning();
  model.script = ({ lastRole }) => (lastRole === 'tool' ? 'ok' : { tools: [{ name: 'bash', args: { command: ':' } }] });
  const withShell = await countSpawning();
  model.script = undefined;
  await service.stop();
  if (withShell !== turns) throw new Error('This kernel does not show every child, so spawns cannot be counted.');
  return [
    row({
      what: 'Turns that spawn a process',
      value: plain,
      unit: `of ${turns}`,
      baseline: ['when the captain calls `bash`', withShell],
      target: { atMost: 0 },
    }),
  ];
}
