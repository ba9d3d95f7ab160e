import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { kindOf, kinds } from '../../src/agents/kinds.ts';
import { screenOf, screens } from './fixtures.ts';

const read = (kind, name) => kindOf(kind).readScreen(screenOf(kind, name));

test.for(screens)('$kind: $name', ({ kind, ansi, expect: { box, busy, holds, question, choices } }) => {
  const screen = kindOf(kind).readScreen(ansi);
  expect(screen).toMatchObject({ box, busy });
  expect(screen.dialog?.choices.map(({ label, keys }) => [label, keys])).toEqual(choices);
  if (question) expect(screen.dialog.question).toBe(question);
  if (holds === undefined) return expect(screen.draft).toBeNull();
  expect(kindOf(kind).holdsExactly(screen, holds)).toBe(true);
  expect(kindOf(kind).holdsExactly(screen, `${holds}\nand more`)).toBe(false);
});

test('knows no other kinds', () => {
  expect([kindOf('amp'), kindOf('constructor')]).toEqual([undefined, undefined]);
});

describe.for([
  ['pi', 'dialog-command-extension', 'Run this command?'],
  ['claude', 'dialog-command', 'Do you want to proceed?'],
  ['codex', 'dialog-command', 'Would you like to run the following command?'],
  ['opencode', 'dialog-command', 'Permission required'],
])('%s', ([kind, approval, question]) => {
  const { readScreen, holdsExactly } = kindOf(kind);

  test('gives the same question and detail at any width and selection, and another for another command', () => {
    const { dialog } = read(kind, approval);
    expect(dialog).toMatchObject({ question, detail: expect.stringContaining('touch marker.txt') });
    expect(read(kind, 'narrow-dialog').dialog).toMatchObject({ question, detail: dialog.detail });
    const moved = read(kind, 'dialog-second-selected').dialog;
    expect([moved.question, moved.detail.split('\n').at(-1)]).toEqual([question, dialog.detail.split('\n').at(-1)]);
    expect(readScreen(screenOf(kind, approval).replaceAll('marker', 'secret')).dialog.detail).not.toBe(dialog.detail);
  });

  test('does not take a paste for the whole draft when the owner has typed beside it', () => {
    const { ansi, expect: labels } = screens.find(
      (screen) => screen.kind === kind && screen.name === 'draft-paste-120-lines',
    );
    const screen = readScreen(ansi.replace(/\[paste/i, 'ok $&'));
    expect(screen).toMatchObject({ box: 'draft', pasteMarker: null });
    expect(holdsExactly(screen, labels.holds)).toBe(false);
    expect(holdsExactly(read(kind, 'draft-one-line'), 'login bug')).toBe(false);
    expect(holdsExactly(read(kind, 'empty'), '')).toBe(false);
  });

  test('permits no typing at a shell below its last frame', () => {
    const prompts = [
      '$ ',
      '$ ls',
      'u@host:~/repo$ ',
      'host% ',
      '❯ ',
      '\x1b[1m\x1b[32m➜\x1b[0m  repo',
      'Killed\r\n$ ',
      '\r\n~ » ',
    ];
    for (const { ansi } of screens.filter((screen) => screen.kind === kind)) {
      for (const prompt of prompts) expect(readScreen(`${ansi}\r\n${prompt}`).box).toBe('unknown');
    }
  });

  test("permits no typing at another kind's screen, or at none", () => {
    const others = screens.filter((screen) => screen.kind !== kind);
    expect(
      others.filter(({ ansi }) => readScreen(ansi).box === 'empty').map(({ kind, name }) => `${kind} ${name}`),
    ).toEqual([]);
    expect(readScreen('').box).toBe('unknown');
  });

  test('does not take a draft for a placeholder with the same words', () => {
    const words = {
      pi: 'Working...',
      claude: 'Send a message to',
      codex: 'Ask Codex to do anything',
      opencode: 'Ask anything… "a"',
    };
    const screen = readScreen(screenOf(kind, 'draft-one-line').replace('fix the login bug', words[kind]));
    expect(screen).toMatchObject({ box: 'draft', draft: words[kind], busy: false });
  });
});

test('keeps the descriptions of choices apart from their labels', () => {
  for (const kind of ['claude', 'opencode']) {
    const { choices } = read(kind, 'dialog-question').dialog;
    expect(choices).toHaveLength(3);
    expect(choices[0]).toEqual({ id: '1', label: 'SQLite', description: 'One file', keys: ['1'] });
  }
});

test("reads all of Codex's draft where it has neither a frame nor a footer", () => {
  const { draft } = kindOf('codex').readScreen(screenOf('codex', 'no-colour-draft-scrolled').replace('l55', ''));
  expect(draft).toMatch(/l54\n\nl56.*l59$/s);
});

test('never throws on a damaged screen', async () => {
  const pieces = fc.constantFrom(
    '\n',
    '\r\n',
    '\x1b[',
    '\x1b[0m',
    '\x1b[1;7m',
    '\x1b[38;2m',
    '─'.repeat(93),
    '┃',
    '❯ ',
    '› ',
    '1. ',
    '△',
    '\ud83d',
    ' ',
  );
  const edit = fc.tuple(fc.double({ min: 0, max: 1, noNaN: true }), fc.nat(400), fc.oneof(pieces, fc.string()));
  const damaged = fc.tuple(fc.constantFrom(...screens), fc.array(edit, { maxLength: 6 })).map(([{ ansi }, edits]) =>
    edits.reduce((text, [place, length, insert]) => {
      const at = Math.floor(place * text.length);
      return text.slice(0, at) + insert + text.slice(at + length);
    }, ansi),
  );
  const property = fc.property(damaged, (ansi) => {
    for (const kind of kinds) {
      const screen = kind.readScreen(ansi);
      kind.holdsExactly(screen, 'text');
      if (screen.box === 'empty') expect([screen.draft, screen.dialog]).toEqual([null, null]);
      if (screen.box === 'dialog') expect(screen.dialog).not.toBeNull();
    }
  });
  await fc.assert(property, { seed: 4, numRuns: 1000 });
});

test('finishes on screens far larger than a pane', () => {
  for (const piece of [' ', '─', '\x1b[', '\x1b]', '\x1b[1m1. ', '\n', ' ❯ 1. a\n', '  ┃\n', `${'─'.repeat(90)}\n`]) {
    for (const kind of kinds) expect(kind.readScreen(piece.repeat(100_000)).box).not.toBe('empty');
  }
});
