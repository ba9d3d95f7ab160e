import { expect, onTestFinished, test, vi } from 'vitest';
import { sendSignal } from '../../src/hosts/signal.ts';
import { foregroundOf } from '../../testkit/herdr/stand-in/processes.ts';

// Nothing is really sent: without the guard, these would end the test run or all of its user's programs.
function watchKill() {
  const kill = vi.spyOn(process, 'kill').mockReturnValue(true);
  onTestFinished(() => kill.mockRestore());
  return kill;
}

test.each([0, -0, 1, -1, '-1', null, undefined, Number.NaN])('%o is nobody to signal', (pid) => {
  const kill = watchKill();
  expect(sendSignal(pid, 'SIGKILL')).toBe(false);
  expect(kill).not.toHaveBeenCalled();
});

test.each([2, -2])('%i is signalled', (pid) => {
  const kill = watchKill();
  expect(sendSignal(pid, 'SIGTERM')).toBe(true);
  expect(kill).toHaveBeenCalledExactlyOnceWith(pid, 'SIGTERM');
});

test("the stand-in ends a terminal's foreground group only when it is that terminal's own", () => {
  expect(foregroundOf({ pid: 40, sid: 40, tpgid: 41 })).toBe(41);
  expect(foregroundOf({ pid: 40, sid: 40, tpgid: 0 })).toBeUndefined();
  expect(foregroundOf({ pid: 40, sid: 40, tpgid: -1 })).toBeUndefined();
  expect(foregroundOf({ pid: 40, sid: 7, tpgid: 9 })).toBeUndefined();
  expect(foregroundOf(undefined)).toBeUndefined();
});
