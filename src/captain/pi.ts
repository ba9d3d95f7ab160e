import type * as Sdk from '@earendil-works/pi-coding-agent';

export type Pi = typeof Sdk;
export type PiSession = Sdk.AgentSession;
export type PiEvent = Sdk.AgentSessionEvent;
export type PiMessage = PiSession['messages'][number];
export type PiTool = Sdk.ToolDefinition;
export type PiResources = Sdk.ResourceLoader;
export type PiRuntime = Sdk.ModelRuntime;
export type PiModel = NonNullable<ReturnType<PiRuntime['getModel']>>;

let proxying: Promise<void> | undefined;

/** Loads pi's SDK. It is large, so it is loaded only when a model is needed. */
export async function loadPi(): Promise<Pi> {
  // No version check, model catalogue or tool download. Calls to the chosen provider are not affected.
  process.env.PI_OFFLINE = '1';
  if (['https_proxy', 'HTTPS_PROXY', 'http_proxy', 'HTTP_PROXY'].some((name) => process.env[name])) {
    proxying ??= useProxy();
    await proxying;
  }
  // The same exports as pi's public entry, which measured 1.4 s of CPU and 127 MB against the bundle's 0.7 s and 105 MB.
  return importFromPi<Pi>('bundle/index.js');
}

/** pi's command does this as it starts, and its SDK exports no way to. Node's own proxy switch needs Node 24. */
async function useProxy(): Promise<void> {
  process.env.NO_PROXY ??= process.env.no_proxy ?? 'localhost,127.0.0.1,[::1]';
  (await importFromPi<{ configureHttpDispatcher(): void }>('core/http-dispatcher.js')).configureHttpDispatcher();
}

const importFromPi = <Module>(path: string): Promise<Module> =>
  import(new URL(path, import.meta.resolve('@earendil-works/pi-coding-agent')).href);
