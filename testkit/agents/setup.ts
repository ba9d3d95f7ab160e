import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Sandbox } from '../sandbox.ts';

/** The agents that are tested only where they are installed. */
export type OptionalKind = 'claude' | 'codex' | 'opencode' | 'gemini' | 'qwen' | 'omp';
type SetupOptions = { model: { url: string }; cwd: string; approvals: boolean; trusted: boolean };
type Launch = { args: string[]; env: Record<string, string> };

const FOLDER = process.env.CLANKIE_TEST_AGENTS && resolve(process.env.CLANKIE_TEST_AGENTS);
const KEY = 'dummy-key-for-the-scripted-model';
// Codex asks for an announcement at start, and has no switch for it. Nothing can listen on port 0.
const NO_NETWORK = { HTTPS_PROXY: 'http://127.0.0.1:0', NO_PROXY: '127.0.0.1,localhost' };

/** Why this kind of agent cannot be tested here, or undefined if it can. */
export function whyUnavailable(kind: OptionalKind | 'pi') {
  if (kind === 'pi') return undefined;
  if (!FOLDER) return `set CLANKIE_TEST_AGENTS to a folder that has the ${kind} program`;
  return existsSync(join(FOLDER, kind)) ? undefined : `CLANKIE_TEST_AGENTS has no ${kind} program`;
}

/** Puts an agent on the sandbox's PATH, set up for the scripted model and past its first-start dialogs. */
export function configureAgent(sandbox: Sandbox, kind: OptionalKind, options: SetupOptions): Launch {
  if (!FOLDER || whyUnavailable(kind)) throw new Error(whyUnavailable(kind));
  for (const program of kind === 'omp' ? [kind, 'bun'] : [kind]) {
    if (!existsSync(join(sandbox.bin, program))) symlinkSync(join(FOLDER, program), join(sandbox.bin, program));
  }
  const { args, env } = { claude, codex, opencode, gemini, qwen, omp }[kind](sandbox.home, options);
  return { args, env: { ...NO_NETWORK, ...env } };
}

function claude(home: string, { model, cwd, approvals, trusted }: SetupOptions): Launch {
  const file = join(home, '.claude.json');
  const state = readJson(file);
  const projects = { ...state.projects, [cwd]: { hasTrustDialogAccepted: trusted } };
  const customApiKeyResponses = { approved: [KEY.slice(-20)], rejected: [] };
  write(file, JSON.stringify({ ...state, hasCompletedOnboarding: true, customApiKeyResponses, projects }));
  mkdirSync(join(home, '.claude'), { recursive: true });
  return {
    args: ['--permission-mode', 'manual', ...(approvals ? [] : ['--allowedTools=Bash'])],
    env: {
      ANTHROPIC_BASE_URL: new URL(model.url).origin,
      ANTHROPIC_API_KEY: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      DISABLE_AUTOUPDATER: '1',
    },
  };
}

const CODEX_CONFIG = `model = "m"
model_provider = "mock"
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
web_search = "disabled"
approval_policy = "on-request"
sandbox_mode = "read-only"
[analytics]
enabled = false
[feedback]
enabled = false
[otel]
metrics_exporter = "none"
[features]
plugins = false
remote_plugin = false
apps = false
daemon_auto_start = false
daemon_updates = false
in_app_updates = false
system_proxy_fallback = false
[model_providers.mock]
name = "mock"
wire_api = "responses"
`;

/** Codex always asks before a `shellCall`: without approvals it would refuse the call instead. */
function codex(home: string, { model, cwd, trusted }: SetupOptions): Launch {
  const file = join(home, '.codex', 'config.toml');
  const config = existsSync(file) ? readFileSync(file, 'utf8') : `${CODEX_CONFIG}base_url = "${model.url}"\n`;
  const project = `[projects.${JSON.stringify(cwd)}]\ntrust_level = "trusted"\n`;
  write(file, trusted && !config.includes(project) ? config + project : config);
  return { args: ['--no-daemon', '-c', `model_providers.mock.base_url=${model.url}`], env: {} };
}

function opencode(home: string, { model, approvals }: SetupOptions): Launch {
  const permission = approvals ? 'ask' : 'allow';
  const mock = { npm: '@ai-sdk/openai-compatible', options: { baseURL: model.url, apiKey: KEY }, models: { m: {} } };
  const config = {
    autoupdate: false,
    share: 'disabled',
    model: 'mock/m',
    enabled_providers: ['mock'],
    permission: { bash: permission, edit: permission },
    provider: { mock },
  };
  providePluginPackage(join(home, '.config', 'opencode'));
  const off = ['AUTOUPDATE', 'MODELS_FETCH', 'LSP_DOWNLOAD', 'DEFAULT_PLUGINS'];
  const env = Object.fromEntries(off.map((name) => [`OPENCODE_DISABLE_${name}`, '1']));
  return { args: [], env: { ...env, OPENCODE_CONFIG_CONTENT: JSON.stringify(config), npm_config_offline: 'true' } };
}

/** Unless its plugin package seems installed, OpenCode shows nothing for a minute while it tries to fetch it. */
function providePluginPackage(folder: string) {
  const dependencies = { '@opencode-ai/plugin': '*' };
  write(join(folder, 'package.json'), JSON.stringify({ dependencies }));
  write(join(folder, 'package-lock.json'), JSON.stringify({ packages: { '': { dependencies } } }));
  mkdirSync(join(folder, 'node_modules'), { recursive: true });
}

function gemini(home: string, { model, cwd, approvals, trusted }: SetupOptions): Launch {
  addSettings(join(home, '.gemini'), trusted && cwd, {
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    privacy: { usageStatisticsEnabled: false },
    security: { auth: { selectedType: 'gemini-api-key' } },
    // Left to choose, it asks a second model which one should answer.
    model: { name: 'gemini-2.5-pro' },
  });
  return {
    args: approvals ? [] : ['--allowed-tools=run_shell_command'],
    env: { GEMINI_API_KEY: KEY, GOOGLE_GEMINI_BASE_URL: new URL(model.url).origin },
  };
}

function qwen(home: string, { model, cwd, approvals, trusted }: SetupOptions): Launch {
  addSettings(join(home, '.qwen'), trusted && cwd, {
    general: { enableAutoUpdate: false },
    privacy: { usageStatisticsEnabled: false },
    security: { auth: { selectedType: 'openai' }, folderTrust: { enabled: true } },
    // Each of these sends requests of its own, with tools and the conversation, which would spoil a count.
    memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false, enableAutoSkill: false },
    ui: { enableFollowupSuggestions: false },
  });
  return {
    args: [`--approval-mode=${approvals ? 'default' : 'yolo'}`],
    env: { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: model.url, OPENAI_MODEL: 'm' },
  };
}

/** Gemini CLI and Qwen Code, which began as a fork of it, lay out their settings alike. What is there already wins. */
function addSettings(folder: string, trustedFolder: string | false, settings: object) {
  const [file, trustFile] = [join(folder, 'settings.json'), join(folder, 'trustedFolders.json')];
  write(file, JSON.stringify({ ...settings, ...readJson(file) }));
  if (trustedFolder) write(trustFile, JSON.stringify({ ...readJson(trustFile), [trustedFolder]: 'TRUST_FOLDER' }));
}

/** omp asks no question of trust. Its files are YAML, of which JSON is a part. */
function omp(home: string, { model, approvals }: SetupOptions): Launch {
  const folder = join(home, '.omp', 'agent');
  const mock = { baseUrl: model.url, api: 'openai-completions', apiKey: KEY, models: [{ id: 'm' }] };
  write(join(folder, 'models.yml'), JSON.stringify({ providers: { mock } }));
  const config = {
    modelRoles: { default: 'mock/m' },
    startup: { setupWizard: false, checkUpdate: false },
    marketplace: { autoUpdate: 'off' },
  };
  if (!existsSync(join(folder, 'config.yml'))) write(join(folder, 'config.yml'), JSON.stringify(config));
  return { args: ['--allow-home', ...(approvals ? ['--approval-mode=always-ask'] : [])], env: {} };
}

const readJson = (file: string): Record<string, object | undefined> =>
  existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {};

function write(file: string, text: string) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}
