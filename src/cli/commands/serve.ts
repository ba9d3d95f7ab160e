import { existsSync } from 'node:fs';
import { build } from '../../core/build.ts';
import { ClankieError, toClankieError } from '../../core/errors.ts';
import { runtimeFiles } from '../../core/generation.ts';
import { Secrets } from '../../settings/secrets.ts';
import { defineCommands } from '../command.ts';

export const serveCommands = defineCommands({
  'serve [--trial]': {
    summary: 'Run the service in the foreground. --trial is for `runtime stage`.',
    async run({ flag, places, out }) {
      if (flag('trial') && !existsSync(runtimeFiles(places).trialMark)) {
        const hint = 'Run `clankie runtime stage PACKAGE`, which makes one.';
        throw new ClankieError('usage', 'A trial runs on a copy of a home, and this is a real one.', { hint });
      }
      async function startLink() {
        if (new Secrets(places).has('edge-device'))
          await (await import('../../control/edge/link.ts')).startLink(places);
      }
      function onReady({ url }: { url: string | null }) {
        if (!flag('trial')) startLink().catch((error) => out.note(`The link did not start. ${error.message}`));
        const ready = { running: true, pid: process.pid, version: build.version, url };
        out.result(ready, () => `Clankie ${build.version} is running at ${url}, pid ${process.pid}.`);
      }
      const { serve } = await import('../../service/serve.ts');
      const code = await serve(places, onReady, flag('trial')).catch((thrown) => {
        const error = toClankieError(thrown);
        out.failure(error);
        return error.exitCode;
      });
      // A provider's idle connection or a half-built service must not keep the process alive.
      process.stdout.write('', () => process.exit(code));
    },
  },
});
