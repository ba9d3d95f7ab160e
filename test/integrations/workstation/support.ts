import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { addClankie } from '../../../testkit/clankie.ts';
import { startHerdr } from '../../../testkit/herdr/session.ts';
import { makeProject } from '../../../testkit/project.ts';
import { createSandbox } from '../../../testkit/sandbox.ts';

export { makeProject, numbered } from '../../../testkit/project.ts';

/**
 * One service for all the tests of a file. `managed` is in `workstation.roots`, and there is no herdr unless asked.
 * `prepare` gets the sandbox first, and may give the service's environment.
 */
export async function shareWorkstation({ herdr: hasHerdr = false, prepare = (_sandbox) => ({}) } = {}) {
  const sandbox = await createSandbox({ herdr: hasHerdr });
  afterAll(sandbox.dispose);
  const managed = join(sandbox.root, 'managed');
  mkdirSync(managed);
  const herdr = hasHerdr ? await startHerdr(sandbox) : undefined;
  const settings = {
    'workstation.roots': [managed],
    ...(herdr ? { 'herdr.runtime': 'external' } : { 'herdr.bin': join(sandbox.root, 'no-herdr') }),
  };
  const clankie = addClankie(sandbox, { settings, env: prepare(sandbox) });
  await clankie.start();
  const call = (name, input = {}, key = undefined) => clankie.client.call(name, input, { key });
  let projects = 0;
  return {
    sandbox,
    herdr,
    clankie,
    settings,
    managed,
    call,
    refusal: (name, input, key = undefined) => failureOf(call(name, input, key)),
    project: (files = {}, parent = managed) => makeProject(join(parent, `p${++projects}`), files),
  };
}

export const failureOf = (promise) =>
  promise.then(
    (result) => Promise.reject(new Error(`It was not refused: ${JSON.stringify(result).slice(0, 300)}`)),
    (error) => error.toJSON(),
  );

export const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');

export const envelope = (...lines) => ['*** Begin Patch', ...lines, '*** End Patch', ''].join('\n');
