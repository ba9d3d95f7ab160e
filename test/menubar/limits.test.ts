import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { readPid } from '../../src/control/status.ts';
import { runtimeFiles } from '../../src/core/generation.ts';
import { limits } from '../../src/core/limits.ts';
import { sendSignal } from '../../src/hosts/signal.ts';
import { createClock } from '../../testkit/clock/index.ts';
import { FAR, times, tryLimit } from '../../testkit/limits.ts';
import { quote } from '../../testkit/quote.ts';
import { createRepository } from '../../testkit/repository.ts';
import { until } from '../../testkit/until.ts';
import { createWorld } from '../../testkit/world.ts';

const DIALOG = process.platform === 'darwin' ? 'osascript' : 'zenity';

const putProgram = ({ bin }, name, script) => writeFileSync(join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });

/** In the place of the desktop's dialog: it notes its text, and stays open until there is a file of what was typed. */
function putDialog(sandbox) {
  const [shown, typed, pid] = ['shown', 'typed', 'pid'].map((name) => join(sandbox.root, name));
  const script = `for last; do :; done; printf %s "\${last#--text=}" > ${quote(shown)}; echo $$ > ${quote(pid)}
    until [ -e ${quote(typed)} ] || [ ! -d ${quote(sandbox.root)} ]; do sleep 0.1; done; cat ${quote(typed)}`;
  putProgram(sandbox, DIALOG, script);
  return {
    type: (text) => writeFileSync(typed, text),
    read: () => readFileSync(shown, 'utf8'),
    reset: () => [typed, pid].map((file) => rmSync(file, { force: true })),
    untilOpen: () => until('the dialog', () => existsSync(pid) && Number(readFileSync(pid, 'utf8'))),
  };
}

tryLimit('menuItems', 'a section lists that many, and counts the rest', async (limit) => {
  const { clankie, sandbox } = await createWorld({ start: false, settings: { 'tasks.agent': 'sh' } });
  putProgram(sandbox, 'ssh', 'echo "Connection refused" >&2; exit 255');
  await clankie.start();
  const call = (name, input = {}) => clankie.client.call(name, input);
  const repo = createRepository(join(sandbox.home, 'shop')).path;
  await call('pause');
  async function growTo(from, taskCount, machineCount) {
    for (let at = from; at < taskCount; at++) await call('task.add', { brief: `Job ${at}`, repo });
    for (let at = from; at < machineCount; at++) await call('machine.add', { label: `box${at}`, target: `box${at}` });
    const [, , machines, tasks] = (await clankie.json(['menubar'])).sections;
    return [tasks, machines].map((section) => section.map(({ text }) => text));
  }
  const tasks = times(limit, (at) => expect.stringMatching(`Job ${at}$`));
  const machines = ['0 agents', ...times(limit, (at) => `box${at}: not seen yet`)];
  expect(await growTo(0, limit, limit)).toEqual([[`${limit} tasks`, ...tasks], machines]);
  expect(await growTo(limit, limit * 3, limits.machines)).toEqual([
    [`${limit * 3} tasks`, ...tasks, `and ${limit * 2} more`],
    [...machines, `and ${limits.machines - limit} more`],
  ]);
});

tryLimit('menuSeconds', 'the menu waits that long for a service that is switching or silent', async (limit) => {
  const clock = await createClock();
  const { clankie } = await createWorld({ herdr: false });
  const look = async () => {
    const { title, sections } = await clankie.json(['menubar'], { env: clock.env });
    return [title, sections[0][0]?.text];
  };
  const { switching } = runtimeFiles(clankie.places);
  mkdirSync(clankie.places.runtime, { recursive: true });
  await clock.hold();
  async function lookInSwitch(ms) {
    writeFileSync(switching, '');
    const menu = look();
    await clock.untilWaiting(limit * 1000);
    await clock.skip(ms);
    return { menu };
  }
  const brief = await lookInSwitch(limit * 1000 - 1);
  rmSync(switching);
  expect(await brief.menu).toEqual(['⚓ ?', undefined]);
  const long = await lookInSwitch(limit * 1000 * FAR);
  expect(await long.menu).toEqual(['⚓ off', 'Clankie is switching to another generation.']);
  rmSync(switching);

  // Silence is timed by the socket, in real time.
  const pid = readPid(clankie.places);
  sendSignal(pid, 'SIGSTOP');
  expect(await look()).toEqual(['⚓ off', `Clankie did not answer within ${limit} s.`]);
  sendSignal(pid, 'SIGCONT');
  expect(await look()).toEqual(['⚓ ?', undefined]);
});

tryLimit('dialogCharacters', 'that much is shown whole, and more is cut with where the rest is', async (limit) => {
  const { clankie, sandbox, model } = await createWorld({ herdr: false });
  const dialog = putDialog(sandbox);
  dialog.type('Say it.');
  async function show(reply) {
    model.script = () => reply;
    expect((await clankie.json(['menubar', 'ask'])).reply).toBe(reply);
    return dialog.read();
  }
  expect(await show('語'.repeat(limit))).toBe('語'.repeat(limit));
  // A control character is spelled out in four.
  for (const reply of ['語'.repeat(limit * FAR), '\x07'.repeat(limit), '\x07'.repeat(limit * FAR)]) {
    const shown = await show(reply);
    expect([shown.length, shown.slice(shown.indexOf('…'))]).toEqual([limit, '…\n\nThe rest is in `clankie history`.']);
  }
});

tryLimit('dialogSeconds', 'a dialog takes an answer for that long, and then closes unanswered', async (limit) => {
  const clock = await createClock();
  const { clankie, sandbox, model } = await createWorld({ herdr: false });
  const dialog = putDialog(sandbox);
  await clock.hold();
  async function leaveOpen(ms) {
    const click = clankie.json(['menubar', 'ask'], { env: clock.env });
    const [pid] = await Promise.all([dialog.untilOpen(), clock.untilWaiting(limit * 1000)]);
    await clock.skip(ms);
    return { click, pid };
  }
  const answered = await leaveOpen(limit * 1000 - 1);
  // The reply's dialog is left open, and its words are those of a dialog that has failed.
  const reply = 'It says: cannot open display.';
  model.script = () => {
    dialog.reset();
    return reply;
  };
  dialog.type('In time.');
  await expect.poll(dialog.read).toBe(reply);
  await Promise.all([dialog.untilOpen(), clock.untilWaiting(limit * 1000)]);
  await clock.skip(limit * 1000);
  expect(await answered.click).toMatchObject({ reply });

  dialog.reset();
  const forgotten = await leaveOpen(limit * 1000 * FAR);
  expect(await forgotten.click).toEqual({ cancelled: true });
  expect(() => process.kill(forgotten.pid, 0)).toThrow('ESRCH');
  expect(model.requests).toHaveLength(1);
});
