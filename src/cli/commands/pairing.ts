import { join } from 'node:path';
import { messageOf } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { openInBrowser } from '../../hosts/browser.ts';
import { defineCommands } from '../command.ts';
import { locateManual, paint } from '../output.ts';
import { parseGrants } from './clients.ts';

const LOCAL_ONLY = 'Only this computer can reach that address. For a phone, set service.publicUrl: see docs/phone.md.';
const VALIDITY = `once, within ${limits.pairingSeconds / 60} minutes`;

export const pairingCommands = defineCommands({
  'pair [--name NAME] [--grants LIST]': {
    summary: 'Show a QR code and a short code that pair a phone. It gets every grant, unless LIST names fewer.',
    async run({ option, client, out }) {
      const offer = await client.call('client.pair', { name: option('name'), grants: parseGrants(option('grants')) });
      const { origin, protocol } = new URL(offer.url);
      const picture = out.isJson ? '' : await drawQrCode(offer.url);
      out.result(
        offer,
        () =>
          `${picture}\n\nScan this, or open ${origin} and type ${paint('bold', offer.code)}\n` +
          `It works ${VALIDITY}, and grants ${offer.grants.join(', ')}.`,
      );
      if (protocol === 'http:') out.note(locateManual(LOCAL_ONLY));
    },
  },
  open: {
    summary: 'Open the page in a browser on this computer, paired.',
    async run({ client, places, out }) {
      const { url } = await client.call('client.pair', { local: true });
      const problem = await openInBrowser(url, join(places.state, 'browser.log')).catch(messageOf);
      if (problem) out.note(`No browser was opened. ${problem}`);
      out.result({ url, opened: !problem }, () =>
        problem ? `Open ${url}\nIt works ${VALIDITY}.` : `Opened ${new URL(url).origin}`,
      );
    },
  },
});

// The blocks are the code's light parts, so force white on black whatever the terminal's theme.
async function drawQrCode(text: string): Promise<string> {
  const { renderUnicodeCompact } = await import('uqr');
  const picture = renderUnicodeCompact(text, { border: 2 });
  return process.stdout.isTTY && !process.env.NO_COLOR ? picture.replace(/.+/g, '\x1b[97;40m$&\x1b[0m') : picture;
}
