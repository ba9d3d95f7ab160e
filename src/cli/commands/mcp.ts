import { openBridge } from '../../control/bridge.ts';
import { MCP_CLIENTS, renderSnippet, TOKEN_VARIABLE } from '../../control/mcp-config.ts';
import { askStatus } from '../../control/status.ts';
import { CLIENT_NAME } from '../../core/callers.ts';
import { ClankieError, toClankieError } from '../../core/errors.ts';
import type { Places } from '../../core/places.ts';
import { storedCommand } from '../../hosts/node.ts';
import { failed } from '../../integrations/mcp/result.ts';
import { readSettings } from '../../settings/read.ts';
import { defineCommands } from '../command.ts';
import { parseGrants } from './clients.ts';

export const mcpCommands = defineCommands({
  'mcp [--name NAME] [--grants LIST]': {
    summary: 'Serve MCP on standard input and output. It starts the service if need be.',
    async run({ option, client, places, out }) {
      const [name, grants] = [option('name'), parseGrants(option('grants'))];
      if (name !== undefined && !CLIENT_NAME.pattern.test(name))
        throw new ClankieError('usage', `${CLIENT_NAME.rule}.`);
      if (process.stdin.isTTY) out.note('This is for an MCP client to run. See `clankie mcp config CLIENT`.');
      const relay = openBridge(client, places, out.note);
      const { serveOnStdio } = await import('../../integrations/mcp/stdio.ts');
      serveOnStdio(
        (tool, input, signal) =>
          relay({ tool, input, name, grants }, signal).catch((error) => failed(toClankieError(error).toJSON())),
        out.note,
      );
    },
  },
  'mcp config CLIENT [--grants LIST] [--http]': {
    summary: `Print the settings that connect a client: ${MCP_CLIENTS.join(', ')}.`,
    async run({ words: [client], option, flag, places, out }) {
      const grants = parseGrants(option('grants'));
      if (grants && flag('http')) {
        const hint = `Run \`clankie clients add ${client} --grants ${grants.join()}\`.`;
        throw new ClankieError('usage', "Over HTTP, the grants are the token's.", { hint });
      }
      const args = ['mcp', '--name', client, ...(grants ? ['--grants', grants.join()] : [])];
      const target = flag('http') ? { url: await findUrl(places) } : describeLaunch(places, args);
      const snippet = renderSnippet(client, target);
      out.advise(`Add this to ${snippet.file}.`);
      if (flag('http')) out.advise(`Set ${TOKEN_VARIABLE} to a token from \`clankie clients add\`.`);
      out.result({ client, ...snippet }, () => snippet.text);
    },
  },
});

/** An MCP client passes on little of its environment, perhaps not even PATH. */
function describeLaunch(places: Places, args: string[]) {
  const [command = '', ...before] = storedCommand(places);
  const { XDG_CONFIG_HOME, XDG_STATE_HOME } = process.env;
  const env = Object.entries({ CLANKIE_HOME: places.custom, XDG_CONFIG_HOME, XDG_STATE_HOME });
  const set = env.filter((entry): entry is [string, string] => Boolean(entry[1]));
  return { command, args: [...before, ...args], env: Object.fromEntries(set) };
}

async function findUrl(places: Places): Promise<string> {
  const port = readSettings(places.settings)['service.port'];
  const url = (await askStatus(places))?.url ?? (port && `http://127.0.0.1:${port}`);
  if (url) return `${url}/mcp`;
  throw new ClankieError('service_not_running', 'service.port is 0, so there is no address until Clankie runs.');
}
