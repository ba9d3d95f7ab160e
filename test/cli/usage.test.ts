import { expect, test } from 'vitest';
import { build } from '../../src/core/build.ts';
import { createWorld, saidIn } from '../../testkit/world.ts';

test('misuse exits 2 and says what was wrong; a service that is down exits 1 and says what to run', async () => {
  const { clankie } = await createWorld({ herdr: false, start: false });
  for (const [args, exit, message, hint] of [
    [['flete'], 2, 'There is no command "flete".', 'Did you mean `clankie fleet`?'],
    [['task', 'lsit'], 2, 'There is no command "task lsit".', 'Did you mean `clankie task list`?'],
    [['xyzzy'], 2, 'There is no command "xyzzy".', 'Run `clankie help`'],
    [['herdr'], 2, '`clankie herdr` needs one of these:', 'clankie herdr open'],
    [
      ['ask', 'what', 'is', '-h'],
      2,
      'There is no option "-h". If it is part of the text, put -- before the text.',
      'Usage: clankie ask',
    ],
    [['ask'], 2, 'TEXT is missing.', 'Usage: clankie ask'],
    [['peek', 'a', 'b'], 2, '"b" was not expected.', 'Usage: clankie peek'],
    [['fleet', '--wach'], 2, 'There is no option "--wach". Did you mean --watch?', 'Usage: clankie fleet [--watch]'],
    [['events', '--since', 'x'], 2, '--since takes a whole number, not "x".', 'Run `clankie help events`.'],
    [['task', 'wait', ''], 2, 'ID is empty.', 'clankie help'],
    [['restart', 'herdr'], 2, 'Only the captain can be restarted', 'clankie help'],
    [[], 2, 'The console needs a terminal.', 'clankie ask'],
    [['fleet'], 1, 'Clankie is not running.', 'clankie start'],
  ]) {
    expect(await clankie.failure(args)).toMatchObject({
      exit,
      message: expect.stringContaining(message),
      hint: expect.stringContaining(hint),
    });
  }
  expect(await clankie.run(['fleet'])).toMatchObject({
    stdout: '',
    stderr: 'Clankie is not running.\nRun `clankie start`.',
  });
  expect((await clankie.run(['--version'])).stdout).toBe(build.version);
  expect((await clankie.run(['--json', '--version'])).stdout).toBe(`{"version":"${build.version}"}`);
  expect((await clankie.run(['herdr', '--help'])).stdout).toContain('clankie herdr install');
});

test('ask takes words, standard input or text after --, and prints a reply as text only', async () => {
  const { clankie } = await createWorld({ herdr: false, script: (request) => `[${saidIn(request)}]\x1b[2J` });
  const replyTo = async (args, options) => (await clankie.run(['ask', ...args], options)).stdout;
  expect(await replyTo(['two', 'words'])).toBe('[two words]\\x1b[2J');
  expect(await replyTo(['-'], { input: '/not a command\nπ😀\n' })).toBe('[/not a command\nπ😀]\\x1b[2J');
  expect(await replyTo(['--', '--json'])).toBe('[--json]\\x1b[2J');
  expect((await clankie.failure(['ask', ' '])).exit).toBe(2);

  const following = clankie.follow([
    'events',
    '--follow',
    '--json',
    '--since',
    String((await clankie.events()).at(-1).cursor),
  ]);
  await clankie.ask('once', '--key', 'ключ');
  await expect.poll(following.lines).toHaveLength(3);
  await clankie.json(['restart']);
  const types = ['turn.queued', 'turn.started', 'turn.ended', 'receipt.changed', 'service.stopped', 'service.started'];
  await expect.poll(() => following.lines().map(({ type }) => type)).toEqual(types);
  const receipt = (await clankie.json(['receipts'])).receipts.find(({ key }) => key === 'ключ');
  expect(await clankie.json(['receipts', receipt.id])).toMatchObject({
    operation: 'turn.start',
    delivery_state: 'delivered',
  });
});
