import { onTestFinished } from 'vitest';
import { addClankie, modelSettings } from './clankie.ts';
import { startHerdr } from './herdr/session.ts';
import { startModel } from './model.ts';
import { createSandbox } from './sandbox.ts';

/**
 * What most scenarios begin with: a sandbox, a herdr session, a scripted model and a Clankie that is set up for them.
 * `session: null` starts no herdr server, and `start: false` no service. `onEnd` is given what ends the world, for one
 * that outlives a test.
 */
export async function createWorld(options = {}) {
  const { session = 'default', script, settings, env, start = true, onEnd = onTestFinished, ...rest } = options;
  const sandbox = await createSandbox(rest);
  onEnd(sandbox.dispose);
  const model = await startModel(script);
  sandbox.onDispose(model.close);
  const herdr = session === null || rest.herdr === false ? undefined : await startHerdr(sandbox, session);
  const chosen = herdr && { 'herdr.session': session, 'herdr.runtime': 'external' };
  const clankie = addClankie(sandbox, {
    env: typeof env === 'function' ? env(sandbox) : env,
    settings: { ...modelSettings(model), ...chosen, ...settings },
  });
  if (start) await clankie.start();
  return { sandbox, model, herdr, clankie };
}

/** The census texts in a request to the model. */
export const censusesIn = (request) => request.text.match(/<census>.*?<\/census>/gs) ?? [];

/** The newest of them. */
export const lastCensusIn = (request) => censusesIn(request).at(-1);

/** The owner's words in the last message of a request. */
export const saidIn = (request) => request.lastUserText.replace(/<census>.*?<\/census>/s, '');

/** All that was said to the model, without the censuses. */
export const allSaidIn = (request) => request.userTexts.map((text) => text.replace(/<census>.*?<\/census>/s, ''));

/** A script under which the captain calls one tool, and then replies with what the tool gave. */
export const callingTool = (name, args) => (request) =>
  request.lastRole === 'tool' ? request.lastText.replace(/\s*<census>.*?<\/census>/s, '') : { tools: [{ name, args }] };
