import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { createClock } from '../../testkit/clock/index.ts';

const PROGRAM = `
  import { setTimeout as sleep } from 'node:timers/promises';
  const [began, fired] = [[Date.now(), performance.now()], []];
  setTimeout(() => fired.push('timeout'), 1000);
  clearTimeout(setTimeout(() => fired.push('cleared'), 1000));
  sleep(2000).then(() => fired.push('sleep'));
  sleep(2000, 0, { signal: AbortSignal.timeout(1500) }).catch(({ cause }) => fired.push(cause.name));
  setInterval(() => fired.push('interval'), 60_000);
  process.on('message', () => process.send([Date.now() - began[0], Math.round(performance.now() - began[1]), fired]));
`;

test("a held clock fires a process's long timers only when it is moved past them", async () => {
  const clock = await createClock();
  await clock.hold();
  const child = execa(process.execPath, ['--input-type=module', '-e', PROGRAM], {
    env: clock.env,
    ipc: true,
    reject: false,
  });
  onTestFinished(() => void child.kill());
  const after = async (ms) => {
    await clock.skip(ms);
    return (await Promise.all([child.getOneMessage(), child.sendMessage('?')]))[0];
  };
  await clock.untilWaiting(60_000);
  expect(await after(999)).toEqual([999, 999, []]);
  expect(await after(1)).toEqual([1000, 1000, ['timeout']]);
  expect(await after(599_000)).toEqual([600_000, 600_000, ['timeout', 'TimeoutError', 'sleep', 'interval']]);
});
