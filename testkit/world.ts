import { onTestFinished } from 'vitest';
import { addClankie, type DottedSettings, modelSettings } from './clankie.ts';
import { startHerdr } from './herdr/session.ts';
import { type ModelRequest, type Script, startModel } from './model.ts';
import { createSandbox, type Env, type Sandbox, type SandboxOptions } from './sandbox.ts';

type WorldOptions = SandboxOptions & {
  /** With null, no herdr server is started. */
  session?: string | null;
  script?: Script;
  settings?: DottedSettings;
  env?: Env | ((sandbox: Sandbox) => Env);
  /** With false, no service is started. */
  start?: boolean;
  /** Is given the function that ends the world. For a world that outlives one test. */
  onEnd?: (dispose: () => Promise<void>) => void;
};

/** What most scenarios begin with: a sandbox, a herdr session, a scripted model and a Clankie that is set up for them. */
export async function createWorld(options: WorldOptions = {}) {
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
export const censusesIn = (request: ModelRequest) => request.text.match(/<census>.*?<\/census>/gs) ?? [];

/** The newest of them. */
export const lastCensusIn = (request: ModelRequest) => censusesIn(request).at(-1);

/** The owner's words in the last message of a request. */
export const saidIn = (request: ModelRequest) => request.lastUserText.replace(/<census>.*?<\/census>/s, '');

/** All that was said to the model, without the censuses. */
export const allSaidIn = (request: ModelRequest) =>
  request.userTexts.map((text) => text.replace(/<census>.*?<\/census>/s, ''));

/** A script under which the captain calls one tool, and then replies with what the tool gave. */
export const callingTool =
  (name: string, args: object): Script =>
  (request) =>
    request.lastRole === 'tool'
      ? request.lastText.replace(/\s*<census>.*?<\/census>/s, '')
      : { tools: [{ name, args }] };
