import { setTimeout as sleep } from 'node:timers/promises';

type Falsy = false | 0 | '' | null | undefined;

/** Polls until `probe` returns something truthy, and returns that. The deadline only ends a hang. */
export async function until<Value>(
  what: string,
  probe: () => Value | Promise<Value>,
  { timeoutMs = 90_000, intervalMs }: { timeoutMs?: number; intervalMs?: number } = {},
): Promise<Exclude<Value, Falsy>> {
  const start = Date.now();
  for (;;) {
    const value = await probe();
    if (value) return value as Exclude<Value, Falsy>;
    const waitedMs = Date.now() - start;
    if (waitedMs > timeoutMs) throw new Error(`Gave up waiting for ${what}`);
    // A long wait is polled less often, since each probe takes CPU from what is being waited for.
    await sleep(intervalMs ?? Math.min(40 + waitedMs / 10, 200));
  }
}
