import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { kindOf } from '../../src/agents/kinds.ts';
import { prepareText, protectText } from '../../src/delivery/text.ts';
import { screenOf, screens } from './fixtures.ts';

/** Recordings that do not suit the checks which `screens.test.ts` makes of every screen. */
const moreScreen = (name) =>
  JSON.parse(readFileSync(join(import.meta.dirname, `../fixtures/more-screens/${name}.json`), 'utf8')).ansi;

// `screens.test.ts` holds each recording to its labels. These are of Gemini CLI 0.72.0, Qwen Code 0.24.4 and omp 18.2.3.
describe.for(['gemini', 'qwen', 'omp'])('%s', (kind) => {
  const { readScreen, holdsExactly } = kindOf(kind);
  const read = (name) => readScreen(screenOf(kind, name));

  test('gives the same question and command in any look and at any selection', () => {
    const { question, detail } = read('dialog-command').dialog;
    expect(detail).toContain('touch marker.txt');
    expect(read('dialog-second-selected').dialog).toMatchObject({ question, detail });
    for (const look of ['light', 'narrow', 'no-colour']) {
      expect(read(`${look}-dialog`).dialog).toMatchObject({ question, detail: expect.stringContaining('marker.txt') });
      const [first] = read(`${look}-dialog-question`).dialog.choices;
      expect(first).toMatchObject({ label: 'SQLite', description: 'Use SQLite' });
    }
    expect(readScreen(screenOf(kind, 'dialog-command').replaceAll('marker', 'secret')).dialog.detail).not.toBe(detail);
  });

  test('does not take a paste for the whole draft when the owner has typed beside it', () => {
    const { ansi, expect: labels } = screens.find((screen) => screen.kind === kind && screen.name === 'draft-paste');
    const at = ansi.lastIndexOf(kind === 'omp' ? '📄' : '[Pasted');
    const screen = readScreen(`${ansi.slice(0, at)}ok ${ansi.slice(at)}`);
    expect(screen).toMatchObject({ box: 'draft', pasteMarker: null });
    expect(holdsExactly(screen, labels.holds)).toBe(false);
    expect(holdsExactly(read('draft-one-line'), 'login bug')).toBe(false);
  });

  test('sees a draft of which only blank lines are in sight', () => {
    expect(readScreen(moreScreen(`${kind}-blank-lines`)).box).toBe('draft');
  });

  test('permits no typing at a shell below its last frame', () => {
    for (const { name, ansi } of screens.filter((screen) => screen.kind === kind)) {
      for (const prompt of ['$ ', '$ ls', 'u@host:~/repo$ ', 'host% ', '❯ ', '╭─ ~/repo\r\n╰─ ', 'Killed\r\n$ '])
        expect(readScreen(`${ansi}\r\n${prompt}`).box, `${name}, then ${prompt}`).toBe('unknown');
    }
  });

  test("permits no typing at another kind's screen, or at none", () => {
    const mistaken = screens.filter((screen) => screen.kind !== kind && readScreen(screen.ansi).box === 'empty');
    expect(mistaken.map((screen) => `${screen.kind} ${screen.name}`)).toEqual([]);
    expect(readScreen('').box).toBe('unknown');
  });
});

test('reads omp where it is set to look like Claude Code', () => {
  const { readScreen } = kindOf('omp');
  expect(readScreen(moreScreen('omp-claude-empty'))).toMatchObject({ box: 'empty', busy: false });
  expect(readScreen(moreScreen('omp-claude-working'))).toMatchObject({ box: 'empty', busy: true });
});

test("reads the size of omp's paste where its card has no room for the unit", () => {
  const ansi = screenOf('omp', 'draft-paste-after-menu').replace('+120 lines', '+3001 lin…');
  expect(kindOf('omp').readScreen(ansi).pasteMarker).toEqual({ lines: 3001 });
});

test("leaves omp's menu for a long paste, so that the text goes as it is", () => {
  const { readScreen } = kindOf('omp');
  expect(readScreen(screenOf('omp', 'draft-paste-120-lines')).submitKey).toBe('esc');
  expect(readScreen(screenOf('omp', 'draft-paste-after-menu')).submitKey).toBeUndefined();
});

test.each([
  ['slice(0, 8) if n <3', 'slice(0, 8 ) if n < 3'],
  ['8) Test it :-)', '8 ) Test it :- )'],
  ['port 83, a[1:3] and f(18)', 'port 83, a[1:3] and f(18)'],
])('keeps omp from making emoji in %j', (original, text) => {
  const prepared = prepareText(original, false);
  expect(protectText(prepared, 'omp').text.trimEnd()).toBe(text);
  expect(protectText(prepared, 'pi')).toEqual(prepared);
});

test("no frame of Qwen Code's start-up spinner is a dialog", () => {
  const screens = [...'⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'].map((frame) => `  ➜ shop · git:(main) · m\n  ${frame} Initializing...`);
  expect(screens.map((screen) => kindOf('qwen').readScreen(screen).box)).toEqual(Array(10).fill('unknown'));
});
