import { expect, onTestFinished, test, vi } from 'vitest';
import { Topic } from '../../src/core/topic.ts';

const { signal } = new AbortController();

function fail(): never {
  throw new Error('The disk is full');
}

test('a listener that throws is reported and keeps listening, and disturbs neither the publisher nor the others', () => {
  const reported = vi.spyOn(Topic, 'onListenerError').mockReturnValue();
  onTestFinished(() => reported.mockRestore());
  const topic = new Topic<number>();
  const [failing, later] = [vi.fn(fail), vi.fn()];
  void topic.listen(signal, failing);
  void topic.listen(signal, later);
  topic.publish(1);
  topic.publish(2);
  expect(failing.mock.calls).toEqual([[1], [2]]);
  expect(later.mock.calls).toEqual([[1], [2]]);
  expect(reported.mock.calls).toEqual([[new Error('The disk is full')], [new Error('The disk is full')]]);
});

test('a listener stays until its signal aborts, whatever it returns', async () => {
  const topic = new Topic();
  const scope = new AbortController();
  const listener = vi.fn(() => true);
  const listening = topic.listen(scope.signal, listener);
  topic.publish();
  topic.publish();
  scope.abort();
  topic.publish();
  await listening;
  expect(listener).toHaveBeenCalledTimes(2);
});

test('a wait ends when its condition holds, and fails if the condition throws', async () => {
  const topic = new Topic<number>();
  const isTwo = vi.fn((value: number) => value === 2);
  const [reached, broken] = [topic.until(signal, isTwo), topic.until(signal, fail)];
  for (const value of [1, 2, 3]) topic.publish(value);
  await expect(broken).rejects.toThrow('The disk is full');
  await reached;
  expect(isTwo.mock.calls).toEqual([[1], [2]]);
});
