import { ClankieError } from '../core/errors.ts';

export const TOKEN_VARIABLE = 'CLANKIE_MCP_TOKEN';

export type McpCommand = { command: string; args: string[]; env: Record<string, string> };

type Format = { file: string; stdio(launch: McpCommand): string; http?(url: string): string };

const json = (section: string, entry: object) => JSON.stringify({ [section]: { clankie: entry } }, null, 2);
// Each client has its own way to name a variable, which keeps the token out of its file.
const bearer = (before: string) => ({ Authorization: `Bearer ${before}${TOKEN_VARIABLE}}` });
const commonStdio = (launch: McpCommand) => json('mcpServers', launch);

// JSON strings and arrays are valid TOML. Codex's default timeout of 60 s would cut off a full wait.
const toml = (table: string, fields: object) =>
  [`[${table}]`, ...Object.entries(fields).map(([key, value]) => `${key} = ${JSON.stringify(value)}`)].join('\n');
const codexTable = (fields: object) => toml('mcp_servers.clankie', { ...fields, tool_timeout_sec: 120 });

const FORMATS: Record<string, Format> = {
  claude: {
    file: '.mcp.json in a project, or ~/.claude.json for all',
    stdio: commonStdio,
    http: (url) => json('mcpServers', { type: 'http', url, headers: bearer('${') }),
  },
  'claude-desktop': { file: 'claude_desktop_config.json', stdio: commonStdio },
  codex: {
    file: '~/.codex/config.toml',
    stdio: ({ env, ...launch }) => `${codexTable(launch)}\n\n${toml('mcp_servers.clankie.env', env)}`,
    http: (url) => codexTable({ url, bearer_token_env_var: TOKEN_VARIABLE }),
  },
  cursor: {
    file: '~/.cursor/mcp.json',
    stdio: commonStdio,
    http: (url) => json('mcpServers', { url, headers: bearer('${env:') }),
  },
  gemini: {
    file: '~/.gemini/settings.json',
    stdio: commonStdio,
    http: (httpUrl) => json('mcpServers', { httpUrl, headers: bearer('${') }),
  },
  opencode: {
    file: '~/.config/opencode/opencode.json',
    stdio: ({ command, args, env }) => json('mcp', { type: 'local', command: [command, ...args], environment: env }),
    http: (url) => json('mcp', { type: 'remote', url, headers: bearer('{env:'), oauth: false }),
  },
  vscode: {
    file: '.vscode/mcp.json',
    stdio: (launch) => json('servers', { type: 'stdio', ...launch }),
    http: (url) => json('servers', { type: 'http', url, headers: bearer('${env:') }),
  },
};

export const MCP_CLIENTS = Object.keys(FORMATS);

/** The text that connects a client, by a command or a URL, and the file that it goes in. */
export function renderSnippet(client: string, way: McpCommand | { url: string }): { file: string; text: string } {
  const format = Object.hasOwn(FORMATS, client) ? FORMATS[client] : undefined;
  if (!format) {
    throw new ClankieError('usage', `There is no snippet for "${client}".`, { hint: `Use ${MCP_CLIENTS.join(', ')}.` });
  }
  const text = 'url' in way ? format.http?.(way.url) : format.stdio(way);
  if (!text) throw new ClankieError('usage', `${client} cannot send a token.`, { hint: 'Leave out --http.' });
  return { file: format.file, text };
}
