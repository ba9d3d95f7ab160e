import { existsSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import { commands } from '../../src/cli/all-commands.ts';
import { describeArgument, EXAMPLES } from '../../src/cli/argument-help.ts';
import { findCommand } from '../../src/cli/command.ts';
import { formatCommandHelp } from '../../src/cli/help.ts';
import { locateManual, showProgress } from '../../src/cli/output.ts';
import { parseUsage, splitUsageLine } from '../../src/cli/usage.ts';
import { requireKey } from '../../src/control/config.ts';
import { catalogue } from '../../src/core/errors.ts';
import { parseInput } from '../../src/core/input.ts';
import { thrownBy } from '../../testkit/scratch.ts';

const optionsOf = ({ usage }) => parseUsage(usage).options.map(({ name }) => `--${name}`);

test('the help explains every option', () => {
  const unexplained = commands.flatMap((command) =>
    optionsOf(command).filter((option) => option !== '--json' && !describeArgument(command.name, option)),
  );
  expect(unexplained).toEqual([]);
  const help = formatCommandHelp(findCommand(commands, ['tell']).command);
  expect(help).toMatch(/^ {2}TARGET +An agent's name/m);
  expect(help).toMatch(/^ {2}--now +Send it though the agent is working$/m);
});

test("a usage line gives a command's name, its words and its options", () => {
  expect(splitUsageLine('edge link start|stop')).toEqual({ name: 'edge link', usage: 'start|stop' });
  expect(splitUsageLine('task list')).toEqual({ name: 'task list', usage: '' });
  expect(parseUsage('A [B...] --ssh TARGET [-f|--follow] [--after ID...]')).toEqual({
    words: ['A', '[B...]'],
    options: [
      { name: 'ssh', value: 'TARGET', isRequired: true },
      { name: 'follow', short: 'f' },
      { name: 'after', value: 'ID...' },
      { name: 'json' },
    ],
  });
});

test('each example is of its command, and has only its options', () => {
  for (const [name, lines] of Object.entries(EXAMPLES)) {
    for (const line of lines) {
      const { command, rest } = findCommand(commands, line.split('clankie ').slice(1).join('clankie ').split(' '));
      const strangers = rest.filter((word) => word.startsWith('--') && !optionsOf(command).includes(word));
      expect([command.name, strangers]).toEqual([name, []]);
    }
  }
});

test('a hint that names a page of the manual gives a path that opens from anywhere', () => {
  const [path] = /\/\S+\.md/.exec(locateManual(catalogue.limit_exceeded.hint));
  expect(existsSync(path)).toBe(true);
});

test('a wrong setting is answered with those like it, and a missing field is called missing', () => {
  expect(thrownBy(() => requireKey('model')).hint).toBe('Like it: captain.model. `clankie config get` lists them all.');
  expect(thrownBy(() => parseInput(z.object({ path: z.string() }), {})).message).toBe('path: it is missing.');
  expect(thrownBy(() => parseInput(z.enum(['a', 'b']), 'c')).message).toBe('it must be one of a, b.');
});

test('long work shows its progress on a terminal alone, and leaves none behind', async () => {
  vi.useFakeTimers();
  vi.stubEnv('NO_COLOR', '1');
  vi.stubEnv('TERM', 'xterm');
  onTestFinished(() => void vi.useRealTimers().unstubAllEnvs());
  async function writtenBy(isTTY, ms) {
    const written = [];
    const stream = { isTTY, columns: 20, write: (text) => written.push(text) };
    const work = new Promise((resolve) => setTimeout(resolve, ms, 'result'));
    const shown = showProgress('Waiting for a long time', work, stream);
    await vi.advanceTimersByTimeAsync(ms + 5000);
    expect(await shown).toBe('result');
    return written;
  }
  expect((await writtenBy(true, 61_500)).slice(-2)).toEqual(['\r\x1b[K1:01 Waiting for a…', '\r\x1b[K']);
  expect(await writtenBy(true, 500)).toEqual([]);
  expect(await writtenBy(false, 3000)).toEqual([]);
});
