import { ClankieError, messageOf } from '../core/errors.ts';
import { makePrivateDirectory } from '../core/files.ts';
import type { Places } from '../core/places.ts';
import type { Settings } from '../settings/schema.ts';
import { loadPi, type PiModel, type PiRuntime } from './pi.ts';
import { addIdleTimeout } from './pi-timeout.ts';

const DEFAULT_CONTEXT_WINDOW = 32_768;

export type ModelSettings = Pick<Settings, 'captain.model' | 'captain.baseUrl' | 'captain.contextWindow'>;
export type LoginKind = 'api_key' | 'oauth';
export type LoginDialogue = Parameters<PiRuntime['login']>[2];
export type Provider = { id: string; name: string; logins: { kind: LoginKind; label: string }[]; ready: boolean };

/** The providers and models that pi knows, the owner's own server if there is one, and the credentials for them. */
export class ModelCatalog {
  readonly runtime: PiRuntime;
  readonly #settings: ModelSettings;

  private constructor(runtime: PiRuntime, settings: ModelSettings) {
    this.runtime = runtime;
    this.#settings = settings;
  }

  static async open(places: Places, settings: ModelSettings): Promise<ModelCatalog> {
    makePrivateDirectory(places.state);
    const { ModelRuntime } = await loadPi();
    const runtime = await ModelRuntime.create({ authPath: places.credentials, modelsPath: null });
    addIdleTimeout(runtime);
    const models = new ModelCatalog(runtime, settings);
    if (settings['captain.model'] && settings['captain.baseUrl']) models.#addOwnServer(settings['captain.baseUrl']);
    return models;
  }

  chosen(): PiModel {
    const { provider, id } = this.#name();
    const model = this.runtime.getModel(provider, id);
    if (model) return { ...model, contextWindow: this.#settings['captain.contextWindow'] ?? model.contextWindow };
    this.requireProvider(provider);
    const near = this.list(provider).filter((other) => other.includes(id) || id.includes(other));
    throw new ClankieError('model_unknown', `${provider} has no model "${id}".`, {
      hint: `${near.length > 0 ? `Close to it: ${near.slice(0, 5).join(', ')}. ` : ''}Run \`clankie model list ${provider}\`.`,
    });
  }

  /** The chosen model. Throws if there is no credential for it. */
  async usable(): Promise<PiModel> {
    const model = this.chosen();
    if (await this.runtime.checkAuth(model.provider)) return model;
    throw new ClankieError('login_needed', `Clankie has no key or login for ${this.#name().label}.`, {
      hint: `Run \`clankie login ${this.#name().label}\`.`,
    });
  }

  list(provider: string): string[] {
    return this.runtime.getModels(this.requireProvider(provider).id).map(({ id }) => id);
  }

  providers(): Provider[] {
    return this.runtime.getProviders().map(({ id, name, auth: { oauth, apiKey } }) => ({
      id,
      name,
      ready: this.runtime.hasConfiguredAuth(id),
      logins: [
        ...(apiKey?.login ? [{ kind: 'api_key' as const, label: apiKey.name }] : []),
        ...(oauth ? [{ kind: 'oauth' as const, label: oauth.loginLabel ?? oauth.name }] : []),
      ],
    }));
  }

  /** The provider of that name. While `captain.baseUrl` is set, the chosen model's provider means that server. */
  requireProvider(name: string): Provider {
    const providers = this.providers();
    const isOwn = this.#settings['captain.baseUrl'] && this.#settings['captain.model']?.startsWith(`${name}/`);
    const found = providers.find(({ id }) => id === (isOwn ? this.#name().provider : name));
    if (found) return found;
    throw new ClankieError('model_unknown', `There is no provider called "${name}".`);
  }

  async login(provider: string, kind: LoginKind, dialogue: LoginDialogue): Promise<void> {
    // pi reads a stored key as a template, in which `$` names a variable and a leading `!` runs a command.
    const prompt: LoginDialogue['prompt'] = async (question) => {
      const answer = await dialogue.prompt(question);
      return kind === 'api_key' && question.type === 'secret' ? answer.replace(/\$|^!/g, '$$$&') : answer;
    };
    try {
      await this.runtime.login(provider, kind, { ...dialogue, prompt }, { agentName: 'Clankie' });
      await this.runtime.settleCredentialWrites();
    } catch (error) {
      throw error instanceof ClankieError ? error : new ClankieError('login_failed', messageOf(error));
    }
  }

  // The owner's server is a provider of its own, named for its address, so that no other's stored key is sent to it.
  #name(): { provider: string; id: string; label: string } {
    const name = this.#settings['captain.model'];
    if (!name) throw missingModel();
    const [label = '', ...rest] = name.split('/');
    const baseUrl = this.#settings['captain.baseUrl'];
    return { provider: baseUrl ? `${label}@${new URL(baseUrl).host}` : label, id: rest.join('/'), label };
  }

  #addOwnServer(baseUrl: string): void {
    const { provider, id, label } = this.#name();
    const contextWindow = this.#settings['captain.contextWindow'] ?? DEFAULT_CONTEXT_WINDOW;
    // A vendor's variable is the vendor's key, whatever the owner calls this server.
    const named = this.runtime.getProvider(label) ? [] : [`${label.toUpperCase().replace(/\W/g, '_')}_API_KEY`];
    const variable = ['CLANKIE_API_KEY', ...named].find((name) => process.env[name]);
    this.runtime.registerProvider(provider, {
      name: label,
      baseUrl,
      api: 'openai-completions',
      // A stored key wins over this. The client library insists on some key, and a server that needs none ignores it.
      apiKey: variable ? `\${${variable}}` : 'none',
      models: [
        {
          id,
          name: id,
          reasoning: false,
          input: ['text'],
          cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
          contextWindow,
          maxTokens: Math.min(16_384, Math.floor(contextWindow / 4)),
        },
      ],
    });
  }
}

export const missingModel = () => new ClankieError('model_missing', 'The captain has no model yet.');
