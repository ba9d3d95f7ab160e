import { join } from 'node:path';
import { type Caller, OWNER } from '../core/callers.ts';
import { ClankieError, toClankieError } from '../core/errors.ts';
import { makePrivateDirectory } from '../core/files.ts';
import { INBOX_CONVERSATION } from '../core/inbox-isolation.ts';
import { limits } from '../core/limits.ts';
import type { Places } from '../core/places.ts';
import type { Environment } from '../hosts/environment.ts';
import type { Settings } from '../settings/schema.ts';
import { INBOX_PROMPT } from './inbox-conversation.ts';
import type { ModelSession, SessionProvider, TurnRequest } from './model-session.ts';
import { ModelCatalog } from './models.ts';
import { loadPi, type Pi, type PiResources, type PiSession } from './pi.ts';
import { attachCensus } from './pi-census.ts';
import { type PiReply, redact, textOf, toProviderError, translateEvent } from './pi-events.ts';
import { dropInvalidThinking, openHistory } from './pi-history.ts';
import { SYSTEM_PROMPT } from './system-prompt.ts';
import { makeToolbox, type OperationBridge, type Toolbox } from './tools.ts';

const SESSION_SETTINGS = [
  'captain.model',
  'captain.baseUrl',
  'captain.contextWindow',
  'captain.thinking',
  'captain.retries',
] as const;

type SessionDependencies = {
  places: Places;
  settings: Settings;
  env: Environment;
  bridge: OperationBridge;
  isInboxFile(file: string): boolean;
};

/** Opens sessions on pi's SDK. `settle` waits for a refreshed login to reach the disk. */
export function piSessions({ places, settings, env, bridge, isInboxFile }: SessionDependencies) {
  const describeSettings = () => JSON.stringify(SESSION_SETTINGS.map((key) => settings[key]));
  let latest: { models: ModelCatalog; openedFor: string } | undefined;
  const open: SessionProvider['open'] = async ({ file, cwd }) => {
    const pi = await loadPi();
    const openedFor = describeSettings();
    // A copy, since the catalog reads its settings later too.
    if (latest?.openedFor !== openedFor)
      latest = { models: await ModelCatalog.open(places, { ...settings }), openedFor };
    const { models } = latest;
    const model = await models.usable();
    const quarter = Math.floor(model.contextWindow / 4);
    let opened: PiModelSession | undefined;
    const currentCaller = (): Caller => opened?.turn?.caller ?? { id: 'captain', grants: [] };
    const toolbox = makeToolbox(pi, { cwd, env, places, currentCaller }, bridge);
    makePrivateDirectory(places.conversations);
    const { history, notice } = openHistory(pi, join(places.conversations, file), cwd);
    const { runtime } = models;
    const isInbox = isInboxFile(file);
    const { session } = await pi.createAgentSession({
      cwd,
      agentDir: places.conversations,
      model,
      modelRuntime: runtime,
      thinkingLevel: settings['captain.thinking'],
      resourceLoader: noResources(pi, isInbox ? INBOX_PROMPT : SYSTEM_PROMPT),
      sessionManager: history,
      settingsManager: pi.SettingsManager.inMemory({
        cacheWarming: 'off',
        httpIdleTimeoutMs: limits.providerSeconds * 1000,
        steeringMode: 'all',
        retry: { enabled: settings['captain.retries'] > 0, maxRetries: settings['captain.retries'] },
        compaction: { reserveTokens: Math.min(16_384, quarter), keepRecentTokens: Math.min(20_000, quarter) },
      }),
      tools: toolbox.namesFor(isInbox ? { ...OWNER, conversation: INBOX_CONVERSATION } : OWNER),
      customTools: toolbox.custom,
    });
    const readSecret = async () => (await runtime.getAuth(model).catch(() => undefined))?.auth.apiKey;
    opened = new PiModelSession(session, toolbox, readSecret, notice);
    return opened;
  };
  return { open, describeSettings, settle: async () => latest?.models.runtime.settleCredentialWrites() };
}

class PiModelSession implements ModelSession {
  hasCompacted = false;
  readonly #session: PiSession;
  readonly #toolbox: Toolbox;
  readonly #readSecret: () => Promise<string | undefined>;
  #notice: string | undefined;
  turn: TurnRequest | undefined;

  constructor(session: PiSession, toolbox: Toolbox, readSecret: () => Promise<string | undefined>, notice?: string) {
    this.#readSecret = readSecret;
    this.#notice = notice;
    this.#session = session;
    this.#toolbox = toolbox;
    const { prepareRequest, transformContext } = session.agent;
    session.agent.prepareRequest = async (request, signal) => {
      if (this.turn) attachCensus(session.sessionManager, this.turn.census());
      return (await prepareRequest?.(request, signal)) ?? undefined;
    };
    session.agent.transformContext = async (stored, signal) => {
      const messages = (await transformContext?.(stored, signal)) ?? stored;
      this.turn?.onEvent({ type: 'request' });
      // pi forgets an abort that comes while it is still preparing the turn.
      if (this.turn?.signal.aborted) void session.abort();
      return dropInvalidThinking(messages);
    };
  }

  async runTurn(turn: TurnRequest): Promise<string> {
    const session = this.#session;
    const { text, note, signal, onEvent } = turn;
    if (!this.#hasRoomFor(text)) {
      const message = `The message is too long for the model's ${session.model?.contextWindow} tokens.`;
      throw new ClankieError('limit_exceeded', message, {
        hint: 'Save it in a file and name the file, or raise captain.contextWindow if the model takes more.',
      });
    }
    if (this.#notice) onEvent({ type: 'notice', text: this.#notice });
    this.#notice = undefined;
    const secret = await this.#readSecret();
    let reply: PiReply | undefined;
    let ownerMessages = 0;
    const unsubscribe = session.subscribe((event) => {
      if (event.type === 'message_end' && event.message.role === 'assistant') reply = redact(event.message, secret);
      if (event.type === 'message_end' && event.message.role === 'user' && ownerMessages++)
        onEvent({ type: 'steered' });
      if (event.type === 'compaction_end') this.hasCompacted = true;
      for (const each of translateEvent(event)) onEvent(each);
    });
    const abort = () => {
      session.clearQueue();
      void session.abort();
    };
    signal.addEventListener('abort', abort);
    this.turn = turn;
    try {
      session.setActiveToolsByName(this.#toolbox.namesFor(turn.caller));
      if (note) await session.sendCustomMessage({ customType: 'clankie', content: note, display: false });
      await session.prompt(text, { expandPromptTemplates: false });
    } finally {
      this.turn = undefined;
      signal.removeEventListener('abort', abort);
      unsubscribe();
      session.clearQueue();
    }
    // pi resolves when the provider fails, and says so in the last message.
    if (!signal.aborted && (!reply || reply.stopReason === 'error' || reply.stopReason === 'aborted')) {
      const words = reply?.errorMessage ?? 'no answer';
      throw /^(ENOSPC|EDQUOT)\b/.test(words) ? toClankieError(words) : toProviderError(words);
    }
    if (reply?.stopReason === 'length') onEvent({ type: 'notice', text: "The reply was cut at the model's limit." });
    return reply ? textOf(reply) : '';
  }

  steer(text: string): boolean {
    if (!this.turn || !this.#hasRoomFor(text)) return false;
    this.#session.agent.steer({ role: 'user', content: [{ type: 'text', text }], timestamp: Date.now() });
    return true;
  }

  close(): void {
    this.#session.dispose();
  }

  // A message that cannot fit could not be summarised either, and would fail every turn after it.
  #hasRoomFor(text: string): boolean {
    return text.length / 4 <= (this.#session.model?.contextWindow ?? 0) * 0.75;
  }
}

// pi's own loader runs extensions and reads instructions from the working directory, which may be anybody's repository.
function noResources(pi: Pi, systemPrompt: string): PiResources {
  const extensions = { extensions: [], errors: [], runtime: pi.createExtensionRuntime() };
  return {
    getExtensions: () => extensions,
    getSkills: () => ({ skills: [], diagnostics: [] }),
    getPrompts: () => ({ prompts: [], diagnostics: [] }),
    getThemes: () => ({ themes: [], diagnostics: [] }),
    getAgentsFiles: () => ({ agentsFiles: [] }),
    getSystemPrompt: () => systemPrompt,
    getSystemPromptSource: () => undefined,
    getAppendSystemPrompt: () => [],
    getAppendSystemPromptSources: () => [],
    extendResources: () => {},
    reload: async () => {},
  };
}
