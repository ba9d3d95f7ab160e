import { expect, test } from 'vitest';
import { ClankieError } from '../../src/core/errors.ts';
import { Keyboard } from '../../src/panes/keyboard.ts';

test.for([
  [{ herdr_code: 'agent_not_ready' }, 'refused'],
  [{ herdr_code: 'internal_error' }, 'uncertain'],
  [{ herdr_code: 'timeout' }, 'uncertain'],
  [{ sent: false }, 'refused'],
  [{ sent: true }, 'uncertain'],
])('typing that fails with %o is %s', async ([details, result]) => {
  const run = { pane: { paneId: 'w1:p1', terminalId: 'term_1' } };
  const keyboard = new Keyboard({
    findAgent: async () => run.pane,
    foreground: async () => ({ processes: [{ pid: 1 }] }),
    prompt: () => Promise.reject(new ClankieError('herdr_failed', 'It failed.', details)),
  });
  expect(await keyboard.type(run, 1, () => ({ submit: 'a prompt' }))).toMatchObject({ result });
});
