import { stripVTControlCharacters } from 'node:util';
import { describe, expect, test } from 'vitest';
import { kindOf, kinds } from '../../../src/agents/kinds.ts';
import { screens } from '../fixtures.ts';
import { expectedOf, kindNameOf, LOOKS, STATES, summaryOf, themesFor } from './looks.ts';
import { recordingsOf } from './recordings.ts';

/**
 * No Mac has run these. They are Linux's screens with what each agent is known to draw differently there: pi's from its
 * code, Codex's from its key hints' source, and Claude Code's from its issue tracker. None was found for OpenCode.
 */
const DERIVE_MACOS = {
  pi: (ansi) => ansi.replaceAll('alt+', 'option+'),
  claude: (ansi) => ansi.replaceAll('●', '⏺').replaceAll('*', '✳'),
  codex: (ansi) => ansi.replaceAll('ctrl+', '⌃').replaceAll('shift+', '⇧').replaceAll('alt+', '⌥'),
};

describe.for(Object.keys(LOOKS))('%s', (agent) => {
  const kind = kindOf(kindNameOf(agent));
  const recordings = recordingsOf(agent);
  const all = Object.entries(recordings).flatMap(([look, states]) =>
    Object.keys(STATES).flatMap((state) =>
      states[state] ? { name: `${look}, ${state}`, state, ansi: states[state] } : [],
    ),
  );
  const namesOf = (isWrong) => all.filter(isWrong).map(({ name }) => name);

  test.for(Object.entries(LOOKS[agent]))('reads each state with the look %s', ([name, look]) => {
    for (const state of Object.keys(STATES).filter((state) => !(look.approves && state === 'dialog'))) {
      for (const label of [state, ...themesFor(look, state).map((theme) => `${state} ${theme}`)]) {
        const ansi = recordings[name][label];
        const shown = `${label}:\n${stripVTControlCharacters(ansi)}`;
        expect(summaryOf(kind.readScreen(ansi), state), shown).toEqual(expectedOf(agent, state));
      }
    }
  });

  if (LOOKS[agent].vim) {
    test("needs a second Escape to interrupt only in Vim's insert mode", () => {
      const working = all.filter(({ state }) => STATES[state].busy);
      const twice = working.filter(({ ansi }) => kind.readScreen(ansi).interruptKeys?.length === 2);
      expect(twice.map(({ name }) => name)).toEqual(expect.arrayContaining(['vim, working', 'vim, streaming']));
      expect(twice.filter(({ name }) => !name.startsWith('vim'))).toEqual([]);
    });
  }

  test('permits no typing at a shell below any of them', () => {
    for (const prompt of ['$ ', '\r\n\x1b[1m» \x1b[0m\x1b[2mgit status\x1b[0m', '\r\n❯ ']) {
      expect(namesOf(({ ansi }) => kind.readScreen(`${ansi}\r\n${prompt}`).box !== 'unknown')).toEqual([]);
    }
  });

  test('is not taken for an empty box of another kind', () => {
    const others = kinds.filter((other) => other !== kind);
    expect(namesOf(({ ansi }) => others.some((other) => other.readScreen(ansi).box === 'empty'))).toEqual([]);
  });

  test('takes no draft or dialog for an empty box when the bottom of it is yet to be drawn', () => {
    const isEmptyWhenCut = (ansi) => {
      const rows = ansi.trimEnd().split('\n');
      return [1, 2, 3, 4, 5, 6].some((cut) => kind.readScreen(rows.slice(0, -cut).join('\n')).box === 'empty');
    };
    expect(namesOf(({ state, ansi }) => STATES[state].box !== 'empty' && isEmptyWhenCut(ansi))).toEqual([]);
  });

  if (!DERIVE_MACOS[agent]) return;
  test("reads the same with macOS's glyphs, on screens derived from Linux's", () => {
    const stateOf = (ansi) => {
      const { box, busy, dialog } = kind.readScreen(ansi);
      return [box, busy, dialog?.choices.map(({ keys }) => keys)];
    };
    for (const { name, ansi } of [...all, ...screens.filter((screen) => screen.kind === agent)]) {
      expect(stateOf(DERIVE_MACOS[agent](ansi)), name).toEqual(stateOf(ansi));
    }
  });
});
