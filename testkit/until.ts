import { setTimeout as sleep } from 'node:timers/promises';

type Falsy = false | 0 | '' | null | undefined;

/** Polls until `probe` returns something truthy, and returns that. The deadline only ends a hang. */
export async function until<Value>(
  what: string,
  probe: () => Value | Promise<Value>,
  { timeoutMs = 90_000, intervalMs = 50 } = {},
): Promise<Exclude<Value, Falsy>> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const value = await probe();
    if (value) return value as Exclude<Value, Falsy>;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}`);
    await sleep(intervalMs);
  }
}
