import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual, stripVTControlCharacters } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { DIALOG_SETTLE_MS, SCREEN_ROWS } from '../../../src/agents/kind.ts';
import { kindOf } from '../../../src/agents/kinds.ts';
import { shellCall, startAgentModel } from '../../../testkit/agents/model.ts';
import { whyNoOpenCode2 } from '../../../testkit/agents/opencode2.ts';
import { whyUnavailable } from '../../../testkit/agents/setup.ts';
import { herdr } from '../../../testkit/herdr/which.ts';
import { createSandbox } from '../../../testkit/sandbox.ts';
import { until } from '../../../testkit/until.ts';
import {
  acceptanceOf,
  COMMAND,
  expectedOf,
  FIRST_PROMPT,
  kindNameOf,
  LOOKS,
  SECOND_PROMPT,
  summaryOf,
  themesFor,
} from './looks.ts';
import { saveRecording } from './recordings.ts';
import { startWithLook } from './start.ts';

const MODE = process.env.CLANKIE_TEST_LOOKS;
// Told by plain text, so that reaching a state does not rest on the readers under test.
const STARTED = {
  pi: /─{20}[\s\S]* m$/m,
  claude: /─{20}\n❯/,
  codex: /Ask Codex[\s\S]*(m \w+ ·|context left)/,
  opencode: /· m mock/,
};
const MENUS = {
  pi: ['/settings', /Auto-compact/],
  claude: ['/model', /Select model/],
  codex: ['/model', /Select Model/],
  opencode: [undefined, /Commands/],
};
// After this long a misread screen is reported and recorded, and the look goes on to its next state.
const MISREAD_MS = 8000;

const coloursOf = (ansi) => [...new Set(ansi.match(/[34]8;2[\d;]+m/g))].sort().join();

function whySkipped(agent) {
  if (!MODE) return 'set CLANKIE_TEST_LOOKS to check or record';
  if (herdr.kind !== 'real') return 'the stand-in has no client to attach';
  return agent === 'opencode2' ? whyNoOpenCode2 : whyUnavailable(agent);
}

describe.for(Object.keys(LOOKS))('%s', (agent) => {
  test.for(Object.entries(LOOKS[agent]))(
    'is read with the look %s',
    { timeout: 600_000 },
    async ([name, look], { skip }) => {
      skip(Boolean(whySkipped(agent)), whySkipped(agent));
      const sandbox = await createSandbox();
      onTestFinished(sandbox.dispose);
      const [thought, streamed] = [Promise.withResolvers(), Promise.withResolvers()];
      const model = await startAgentModel((request) => {
        if (request.toolResults.length > 0) return 'All marked.';
        if (!request.text.includes(SECOND_PROMPT)) return thought.promise.then(() => 'It is fixed.');
        return { text: 'Begun.\n\nStill going', holdUntil: streamed.promise, ...shellCall(request, COMMAND) };
      });
      sandbox.onDispose(model.close);
      const { session, pane_id, cwd } = await startWithLook(sandbox, agent, model, look);
      const { readScreen } = kindOf(kindNameOf(agent));
      const press = (keys) => session.call('pane.send_keys', { pane_id, keys });
      const paste = (text) => session.call('pane.send_input', { pane_id, text });
      const shows = (sign) =>
        until(sign, async () => (await session.read(pane_id)).match(sign), { intervalMs: 150 }).catch(async (error) => {
          throw new Error(`${error.message}. The screen:\n${await session.read(pane_id)}`);
        });

      const screens = {};
      if (MODE === 'record') onTestFinished(() => saveRecording(agent, name, screens));
      const readAnsi = () => session.read(pane_id, { source: 'recent', format: 'ansi', lines: SCREEN_ROWS });
      async function checkOnce(state, label) {
        const expected = expectedOf(agent, state);
        const isRead = async () => {
          screens[label] = await readAnsi();
          return isDeepStrictEqual(summaryOf(readScreen(screens[label]), state), expected);
        };
        await until(label, isRead, { timeoutMs: MISREAD_MS, intervalMs: 100 }).catch(() => {});
        const screen = readScreen(screens[label]);
        expect
          .soft(summaryOf(screen, state), `${label}:\n${stripVTControlCharacters(screens[label])}`)
          .toEqual(expected);
        return screen;
      }
      async function check(state) {
        for (const theme of themesFor(look, state)) {
          const before = coloursOf(await readAnsi());
          await chooseTheme(theme);
          await until(`the colours of ${theme}`, async () => coloursOf(await readAnsi()) !== before);
          await checkOnce(state, `${state} ${theme}`);
        }
        return checkOnce(state, state);
      }
      async function chooseTheme(theme) {
        const settings = JSON.stringify({ highlights: false, theme: { name: theme } });
        if (agent === 'opencode2') return writeFileSync(join(sandbox.home, '.config/opencode/cli.json'), settings);
        await press(['ctrl+x', 't']);
        await shows(/Themes[\s\S]*Search/);
        await paste(theme);
        await shows(new RegExp(`${theme}[\\s\\S]+${theme}`));
        await press(['enter']);
        await until('the list of themes to close', async () => !(await session.read(pane_id)).includes('Themes'));
      }

      await until('herdr to call it ready', async () => (await session.agent(pane_id)).interactive_ready);
      await shows(STARTED[kindNameOf(agent)]);
      // Escape and what follows it at once would be read as one key.
      if (look.keys) await press(look.keys).then(() => sleep(DIALOG_SETTLE_MS));
      await check('start');
      await paste(FIRST_PROMPT);
      await shows(FIRST_PROMPT);
      await check('draft');
      await press(['enter']);
      await until('the first request', () => model.requests.length > 0);
      await check('working');
      await paste(SECOND_PROMPT);
      await shows(SECOND_PROMPT);
      await check('working-with-draft');
      thought.resolve();
      await shows('It is fixed.');
      await check('finished-with-draft');
      await press(['enter']);
      await (look.hidesStream ? until('the second request', () => model.requests.length > 1) : shows('Begun.'));
      await check('streaming');
      streamed.resolve();
      if (!look.approves) {
        await shows(/Yes|Allow once/);
        const { dialog } = await check('dialog');
        await sleep(DIALOG_SETTLE_MS);
        await press(acceptanceOf(dialog).keys);
      }
      await shows('All marked.');
      await check('finished');
      expect(existsSync(join(cwd, 'marker.txt'))).toBe(true);
      const [command, sign] = MENUS[kindNameOf(agent)];
      if (command) await paste(command).then(() => shows(command));
      await press([command ? 'enter' : 'ctrl+p']);
      await shows(sign);
      await check('menu');
    },
  );
});
