import { expect, test } from 'vitest';
import { findAgentProcess } from '../../src/census/process.ts';
import { inferStatus } from '../../src/census/status.ts';

const idle = { box: 'empty', busy: false, dialog: null };
const [busy, unknown, dialog] = [
  { ...idle, busy: true },
  { ...idle, box: 'unknown' },
  { ...idle, box: 'dialog', dialog: {} },
];
const [open, over, failing] = [null, { provisional: false }, { provisional: true }].map((ending) => ({ ending }));
const GUESSED = { isHerdrDoubtful: true };

test.each([
  ['a dialog that herdr takes for work', { herdrStatus: 'working', screen: dialog, turn: open }, 'blocked screen'],
  ['an approval behind a draft', { screen: idle, own: 'waiting' }, 'blocked records'],
  ['an answer that quotes a dialog', { herdrStatus: 'blocked', ...GUESSED, screen: idle, turn: over }, 'idle records'],
  ['a block that the agent reported', { herdrStatus: 'blocked', screen: idle, turn: over }, 'blocked herdr_status'],
  [
    'a guessed block on a screen that cannot be read',
    { herdrStatus: 'blocked', ...GUESSED, screen: unknown },
    'blocked herdr_status',
  ],
  ['work that herdr cannot see', { screen: busy }, 'working screen'],
  ['a dip in an open turn', { screen: idle, turn: open, idleMs: 4000 }, 'working records'],
  ['a turn that stopped with no record of it', { screen: idle, turn: open, idleMs: 5000 }, 'idle screen'],
  ['an error that may be retried', { screen: idle, turn: failing, idleMs: 1000 }, 'working records'],
  ['an error that was not', { screen: idle, turn: failing, idleMs: 1500 }, 'idle records'],
  [
    'a finish that herdr missed and the owner has not seen',
    { screen: idle, turn: over, isUnseen: true },
    'done records',
  ],
  ['a screen that is not recognised', { herdrStatus: 'done', screen: unknown }, 'done herdr_status'],
  ['a pause in a turn at such a screen', { screen: unknown, turn: open, unchangedMs: 59_000 }, 'working records'],
  ['a turn that stands still at such a screen', { screen: unknown, turn: open, unchangedMs: 60_000 }, 'blocked screen'],
  [
    'the same, of an agent that says it is busy',
    { screen: unknown, turn: open, unchangedMs: 60_000, own: 'busy' },
    'working records',
  ],
])('%s', (_, inputs, expected) => {
  const { status, evidence } = inferStatus({
    herdrStatus: 'idle',
    isHerdrDoubtful: false,
    idleMs: 0,
    isUnseen: false,
    ...inputs,
  });
  expect(`${status} ${evidence}`).toBe(expected);
});

test.each([
  ['by itself', [['pi']], 1],
  ['under a wrapper that would outlive it', [['sh', '-c', 'pi; bash'], ['pi']], 2],
  ['as a script', [['bash', '/opt/pi.sh']], 1],
  ['under another name', [['docker', 'run', 'image']], 1],
  ['gone, leaving its shell', [['-zsh', '-l']], undefined],
])("the agent's process is found %s", (_, commands, pid) => {
  const processes = commands.map((argv, at) => ({ pid: at + 1, name: argv[0].replace('-', ''), argv }));
  expect(findAgentProcess({ leader: 1, processes }, 'pi')?.pid).toBe(pid);
});
