import { describe, test } from 'vitest';
import { startHerdr } from '../../testkit/herdr/session.ts';
import { real, standIn } from '../../testkit/herdr/which.ts';
import { createSandbox } from '../../testkit/sandbox.ts';

/**
 * Runs one list of behaviours on the stand-in and on the real herdr. Each gets a `sandbox` of its own and, if it
 * asks for one, a running `session`. They run side by side, so each uses the `expect` from its context.
 */
export function onEachHerdr(define) {
  for (const [title, backend] of Object.entries({ 'the stand-in': standIn, 'the real herdr': real })) {
    const behaviour = test.extend({
      sandbox: async ({ skip }, use) => {
        skip(!backend, 'no real herdr was found in HERDR_BIN or on PATH');
        const sandbox = await createSandbox({ herdr: backend });
        await use(sandbox);
        await sandbox.dispose();
      },
      session: async ({ sandbox }, use) => use(await startHerdr(sandbox)),
    });
    describe(title, () => define(behaviour.concurrent));
  }
}

/** herdr's error code for a call, or "ok". */
export const codeOf = (call) =>
  call.then(
    () => 'ok',
    (error) => error.code,
  );
