import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { installFake } from '../../testkit/herdr/fakes.ts';
import { makeProject } from '../../testkit/project.ts';
import { createWorld } from '../../testkit/world.ts';

/** One paused service for a file's tests. */
export async function sharePausedWorld() {
  const world = await createWorld({ start: false, onEnd: afterAll });
  const { sandbox, clankie, herdr, model } = world;
  const project = makeProject(join(sandbox.home, 'shop'), { 'a.txt': 'a\n' });
  mkdirSync(project.at('ignored'));
  project.write({ '.gitignore': 'ignored\n' });
  installFake(sandbox, 'pi');
  const settings = clankie.readSettings();
  clankie.writeSettings({
    'herdr.session': settings.herdr.session,
    'herdr.runtime': 'external',
    'captain.model': 'mock/m',
    'captain.baseUrl': model.url,
    'captain.retries': 0,
    'captain.contextWindow': 1_000_000,
    'tasks.agent': 'sh',
    'workstation.roots': [project.root],
  });
  await herdr.addFake({ name: 'busy', status: 'blocked' });
  const { pid } = await clankie.start();
  const call = (name, input = {}, key = undefined) => clankie.client.call(name, input, { key });
  await call('pause');
  return {
    ...world,
    project,
    call,
    isSameService: async () => (await call('status')).pid === pid,
  };
}
