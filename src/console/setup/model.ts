import { checkServerAddress, currentSettings, openModels, type Provider, setModel } from '../../control/setup.ts';
import { codeOf } from '../../core/errors.ts';
import type { ConsoleContext } from '../context.ts';
import { reportSaved } from './apply.ts';
import { listProviders, logIn } from './login.ts';

const SERVER_NAME = 'custom';

/** Asks for a provider, a login and a model. Returns whether anything was saved. */
export async function chooseModel(context: ConsoleContext): Promise<boolean> {
  const { places, dialogs } = context;
  const models = await dialogs.wait('Listing the providers', () => openModels(places));
  if (!models) return false;
  const { 'captain.model': present, 'captain.baseUrl': baseUrl } = currentSettings(places);
  const own = present && baseUrl ? models.requireProvider(providerOf(present)).id : undefined;
  const vendors = listProviders(models.providers().filter(({ id }) => id !== own));
  const server = { value: 'server' as const, label: 'Your own server', detail: 'any that is OpenAI-compatible' };
  const ready = vendors.filter(({ value }) => value.ready).length;
  const provider = await dialogs.pick<Provider | 'server'>({
    title: "Who provides the captain's model?",
    detail: present ? `It is now ${present}.` : 'The captain needs one to answer. Slash commands work without.',
    choices: [...vendors.slice(0, ready), server, ...vendors.slice(ready)],
  });
  if (!provider) return false;
  if (provider === 'server') return chooseServer(context);
  if (!provider.ready && !(await logIn(context, models, provider))) return false;
  const choices = models.runtime.getModels(provider.id).map(({ id, name }) => ({ value: id, label: id, detail: name }));
  const id = await dialogs.pick({ title: `Which model of ${provider.name}?`, choices });
  if (id) await saveModel(context, `${provider.id}/${id}`);
  return id !== undefined;
}

export async function saveModel(context: ConsoleContext, model: string, baseUrl?: string): Promise<void> {
  const { 'captain.baseUrl': present, 'captain.contextWindow': window } = currentSettings(context.places);
  // The console never asks for a context window, so keep the one already set for this server.
  const contextWindow = baseUrl && baseUrl === present ? window?.toString() : undefined;
  const saved = await setModel(context.places, { model, baseUrl, contextWindow });
  reportSaved(context, `The captain will use ${model}${baseUrl ? ` at ${baseUrl}` : ''}.`, saved);
}

async function chooseServer(context: ConsoleContext): Promise<boolean> {
  const { places, dialogs, chat } = context;
  const { 'captain.model': present = '', 'captain.baseUrl': presentUrl } = currentSettings(places);
  let address = presentUrl;
  let id = presentUrl && present.slice(present.indexOf('/') + 1);
  for (;;) {
    const placeholder = 'http://localhost:11434/v1';
    address = await dialogs.ask({ title: "The server's address", placeholder, value: address });
    const problem = address && checkServerAddress(address);
    if (problem) {
      chat.fail(problem);
      continue;
    }
    id = address && (await dialogs.ask({ title: "The model's name on that server", value: id }));
    if (!id) return false;
    const name = address === presentUrl ? providerOf(present) : SERVER_NAME;
    try {
      const saving = saveModel(context, `${name}/${id}`, address);
      // The wait stops an API key that is typed ahead from becoming a message. Esc cannot cancel the save.
      await dialogs.wait('Saving', () => saving);
      await saving;
    } catch (error) {
      if (codeOf(error) !== 'invalid_input') throw error;
      chat.fail(error);
      continue;
    }
    await askForKey(context, name);
    return true;
  }
}

async function askForKey({ places, dialogs }: ConsoleContext, name: string): Promise<void> {
  const detail = 'Leave it empty if the server needs none, or to keep the one that is stored for it.';
  const asking = dialogs.ask({ title: "The server's key", detail, isSecret: true, isOptional: true });
  const [models, key] = await Promise.all([openModels(places), asking]);
  if (key) await models.login(models.requireProvider(name).id, 'api_key', { prompt: async () => key, notify() {} });
}

const providerOf = (model: string) => model.slice(0, model.indexOf('/'));
