import { resolve } from 'node:path';
import type { ChatView } from '../../client/types.ts';
import { ClankieError } from '../../core/errors.ts';
import { escapeControls, plural } from '../../core/text.ts';
import { defineCommands, type Invocation } from '../command.ts';
import { showLines, showRows } from '../output.ts';
import { parseGrants } from './clients.ts';

export const extensionCommands = defineCommands({
  'extension install [--user-data-dir DIR]': {
    summary: 'Build the browser extension, register its host with the browsers, and print the folder to load.',
    async run({ option, places, out }) {
      const { installExtension } = await import('../extension/install.ts');
      const installed = installExtension(places, folderIn(option));
      if (installed.replaced) out.note(`The browsers now start this home's host, in place of ${installed.replaced}.`);
      const text = showLines(
        'The host is registered with Chrome, Chromium, Edge and Brave.',
        'Open chrome://extensions, turn on Developer mode, choose "Load unpacked", and pick this folder:',
        `\n  ${installed.path}\n`,
        'If it is loaded already, press its reload button there.',
      );
      out.result(installed, () => text);
    },
  },
  'extension uninstall [--user-data-dir DIR]': {
    summary: "Remove the extension's folder and its host. Bindings are kept.",
    async run({ option, places, out }) {
      const { uninstallExtension } = await import('../extension/install.ts');
      const removed = uninstallExtension(places, folderIn(option));
      const done = 'The host is removed. Remove the extension itself at chrome://extensions.';
      out.result(removed, () => (removed.browsers.length > 0 ? done : 'No browser had this host.'));
    },
  },
  'extension list': {
    summary: 'List the web conversations that are bound to a workspace.',
    async run({ client, out }) {
      const { chats } = await client.call('browser.chats', {});
      const headings = ['ID', 'CONVERSATION', 'WORKSPACE', 'AUTOMATIC', 'BRIDGE', 'OWED'];
      const none = "No conversation is bound. Bind one in the extension's popup.";
      out.result({ chats }, () => showRows(headings, chats.map(toRow), none));
    },
  },
  'extension grant CHAT LIST': {
    summary: "Set the grants of a conversation's bridge. `read` takes the others away.",
    async run({ words: [chat, list], client, out }) {
      const view = await client.call('browser.grant', { chat, grants: parseGrants(list) ?? [] });
      if (!view.bridge) out.note('Its bridge is off. Turn it on in the popup.');
      out.result(view, () => `The bridge of ${view.id} has: ${['read', ...view.grants].join(', ')}.`);
    },
  },
  'extension unbind CHAT': {
    summary: 'Forget a web conversation, and its undelivered updates.',
    async run({ words: [chat], client, out }) {
      out.result(await client.call('browser.unbind', { chat }), ({ address }) => `${address} is no longer bound.`);
    },
  },
  'extension host': {
    summary: 'Speak Native Messaging on standard input and output. The browser runs this.',
    async run({ places }) {
      if (process.stdin.isTTY) throw new ClankieError('usage', 'Only a browser runs this command.');
      await (await import('../extension/host.ts')).runHost(places);
    },
  },
});

function folderIn(option: Invocation['option']): string | undefined {
  const folder = option('user-data-dir');
  return folder && resolve(folder);
}

const toRow = ({ id, address, workspace, closed, automatic, bridge, grants, owed, message }: ChatView) => [
  id,
  address,
  escapeControls(`${workspace}${closed ? ' (closed)' : ''}`),
  automatic ? 'on' : 'off',
  bridge ? ['read', ...grants].join() : 'off',
  message?.state === 'unsure' ? 'a message is in doubt' : plural(owed, 'update'),
];
