import { execFileSync } from 'node:child_process';
import {
  closeSync,
  constants,
  existsSync,
  linkSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, expect, onTestFinished } from 'vitest';
import { findProgram } from '../../../src/hosts/programs.ts';
import { createClock } from '../../../testkit/clock/index.ts';
import { codeOf, FAR, times, tryLimit } from '../../../testkit/limits.ts';
import { until } from '../../../testkit/until.ts';
import { envelope, numbered, shareWorkstation } from './support.ts';

const clock = await createClock({ onEnd: afterAll });
const { call, refusal, project, sandbox, herdr } = await shareWorkstation({
  herdr: true,
  prepare({ bin }) {
    const wait = 'while [ -e .git/slow ]; do touch .git/waiting; sleep 0.05; done';
    writeFileSync(join(bin, 'git'), `#!/bin/sh\n${wait}\nexec ${findProgram('git', process.env)} "$@"\n`, {
      mode: 0o755,
    });
    return clock.env;
  },
});
afterEach(clock.release);

/** Git does not answer in the project until it is let go. */
function stallGit({ at, write }) {
  write({ '.git/slow': '' });
  rmSync(at('.git/waiting'), { force: true });
  const letGo = () => rmSync(at('.git/slow'), { force: true });
  onTestFinished(letGo);
  return { letGo, untilWaiting: () => until('Git to start', () => existsSync(at('.git/waiting'))) };
}

tryLimit('rootsSeconds', 'a project stays in reach so long after its pane has closed', async (limit) => {
  const { root, at } = project({ a: 'a' }, sandbox.root);
  const read = () => codeOf(call('fs.read', { path: at('a') }));
  const { workspace_id } = await herdr.addShell({ cwd: root });
  await clock.hold();
  expect(await read()).toBe('accepted');
  await herdr.call('workspace.close', { workspace_id });
  await clock.skip(limit * 1000 - 1);
  expect(await read()).toBe('accepted');
  await clock.skip(limit * 1000 * FAR);
  expect(await read()).toBe('outside_managed_roots');
});

tryLimit('dirtyMilliseconds', 'a project whose Git is slower gets null, and holds up no other', async (limit) => {
  const [slow, quick] = times(2, () => project({ a: 'a' }, sandbox.root));
  for (const { write } of [slow, quick]) write({ a: 'changed' });
  const { workspace_id } = await herdr.addShell({ cwd: slow.root });
  await herdr.addShell({ cwd: quick.root });
  const ask = () =>
    call('roots').then(({ roots }) => [slow, quick].map((one) => roots.find(({ root }) => root === one.root)?.dirty));
  await clock.hold();
  const brief = stallGit(slow);
  const inTime = ask();
  await brief.untilWaiting();
  await clock.skip(limit - 1);
  brief.letGo();
  expect(await inTime).toEqual([true, true]);

  const long = stallGit(slow);
  await clock.skip(1);
  const late = ask();
  await long.untilWaiting();
  await clock.skip(limit * FAR);
  expect((await late)[0]).toBe(null);

  // That Git still runs. The clock stands, so the answer for the other project does not wait for it.
  await herdr.call('workspace.close', { workspace_id });
  expect(await ask()).toEqual([undefined, true]);
});

tryLimit('grepLineBytes', 'a longer line is cut, whatever it is made of, and its column is right', async (limit) => {
  const lines = {
    ascii: 'x'.repeat(limit * FAR),
    fits: 'é'.repeat((limit - 'needle'.length) / 2),
    // One letter with all its accents is one column to ripgrep.
    marks: `e${'\u0301'.repeat(2_000_000)}`,
    wide: `x${'😀'.repeat(limit * FAR)}`,
  };
  const { root } = project(Object.fromEntries(Object.entries(lines).map(([name, line]) => [name, `${line}needle\n`])));
  const { matches, truncated } = await call('fs.grep', { root, pattern: 'needle' });
  expect([matches.map(({ file, column }) => [file, column]), truncated]).toEqual([
    Object.entries(lines).map(([name, line]) => [name, Buffer.byteLength(line) + 1]),
    false,
  ]);
  const cut = (start) => `${start} [... omitted end of long line]`;
  expect(matches.map(({ content }) => content.slice(0, limit * 2))).toEqual([
    cut('x'.repeat(limit)),
    `${lines.fits}needle`,
    cut(lines.marks.slice(0, limit / 2)),
    cut(`x${'😀'.repeat(limit / 4 - 1)}`),
  ]);
});

tryLimit('searchSeconds', 'Git is stopped, and the refusal says what to do', async (limit) => {
  const slow = project({ a: 'a' });
  const log = () => call('git', { root: slow.root, action: 'log' });
  await clock.hold();
  const brief = stallGit(slow);
  const inTime = log();
  await brief.untilWaiting();
  await clock.skip(limit * 1000 - 1);
  brief.letGo();
  expect(JSON.stringify(await inTime)).toContain('First');

  const long = stallGit(slow);
  const late = log().catch((error) => error);
  await long.untilWaiting();
  await clock.skip(limit * 1000 * FAR);
  expect(await late).toMatchObject({ code: 'limit_exceeded', message: `Git took over ${limit} s. Give a path.` });
});

tryLimit('searchSeconds', 'a search is stopped, and gives what it had found', async (limit) => {
  const { root, at, write } = project();
  write({ 'deep/er/b': 'needle\n' });
  // ripgrep waits at a list of what to ignore for as long as somebody may write to it.
  execFileSync('mkfifo', [at('deep/.ignore')]);
  const openPipe = () => {
    try {
      return openSync(at('deep/.ignore'), constants.O_WRONLY | constants.O_NONBLOCK);
    } catch {
      return undefined;
    }
  };
  await clock.hold();
  const inTime = call('fs.grep', { root, pattern: 'needle' });
  const pipe = await until('ripgrep to wait', openPipe);
  await clock.skip(limit * 1000 - 1);
  closeSync(pipe);
  expect(await inTime).toMatchObject({ matches: [{ file: 'deep/er/b' }], truncated: false, warnings: [] });

  // Each line after the first costs this pattern millions of steps.
  write({ slow: `needle\n${`${'a'.repeat(20)}c b\n`.repeat(200_000)}` });
  const late = call('fs.grep', { root: at('slow'), pattern: 'needle|(?=a)(a+)+b', regex: true });
  const listProcesses = () => execFileSync('ps', ['-A', '-o', 'time=,args='], { encoding: 'utf8' }).split('\n');
  // A second of its own CPU time, however busy the computer is.
  await until('ripgrep to be past the first line', () =>
    listProcesses().some((line) => line.includes('(?=a)(a+)+b') && /^\s*[0:]*[1-9]/.test(line)),
  );
  await clock.skip(limit * 1000 * FAR);
  expect(await late).toMatchObject({
    matches: [{ file: 'slow', line: 1 }],
    truncated: true,
    warnings: [`The search was stopped after ${limit} s.`],
  });
});

tryLimit('patchSteps', 'a patch that is too hard to place is refused, and changes nothing', async (limit) => {
  const lines = 100_000;
  const files = { long: numbered(lines), wide: `${'ab'.repeat(10_000_000)}end\n` };
  const { root, read, write } = project();
  write(files);
  const patch = (name, hunks) => ({ root, patch: envelope(`*** Update File: ${name}`, hunks), confirm_dirty: true });
  const change = (count) => patch('long', times(count, (at) => `@@\n-line ${at + 1}\n+done ${at + 1}`).join('\n'));
  const refused = { code: 'limit_exceeded', message: 'It would take too long to find where the hunks go.' };

  // With no line number, each hunk is looked for in the whole file.
  expect(await refusal('fs.patch', change((limit / lines) * FAR))).toMatchObject(refused);
  // One line can be as much work as a million.
  expect(await refusal('fs.patch', patch('wide', times(100_000, () => '@@ end\n+x').join('\n')))).toMatchObject(
    refused,
  );
  expect([read('long') === files.long, read('wide') === files.wide]).toEqual([true, true]);

  const most = limit / lines - 1;
  await call('fs.patch', change(most));
  expect(read('long') === numbered(most, 'done') + files.long.slice(numbered(most).length)).toBe(true);
});

tryLimit('walkEntries', 'a listing that would look at more names is refused, even in one folder', async (limit) => {
  // On a disk, so many names take minutes to make.
  const parent = mkdtempSync(join(existsSync('/dev/shm') ? '/dev/shm' : sandbox.root, 'ck'));
  onTestFinished(() => void execFileSync('rm', ['-rf', parent]));
  const path = project({}, parent).at('crowd');
  mkdirSync(path);
  await herdr.addShell({ cwd: path });
  const nameOf = (at) => `${String(at).padStart(8, '0')}${'-'.repeat(200)}`;
  // A link is quicker to make than a file, but a file can have only so many.
  const fill = (from, to) => {
    for (let at = from; at < to; at++) {
      if (at % 10_000 === 0) writeFileSync(join(path, nameOf(at)), '');
      else linkSync(join(path, nameOf(at - (at % 10_000))), join(path, nameOf(at)));
    }
  };
  fill(0, limit);
  expect(await call('fs.list', { path, offset: limit - 1 })).toMatchObject({
    entries: [{ name: nameOf(limit - 1) }],
    truncated: false,
  });
  fill(limit, limit + 1);
  expect(await refusal('fs.list', { path })).toMatchObject({
    code: 'limit_exceeded',
    message: `A listing looks at ${limit} names. List a folder inside.`,
  });
});
