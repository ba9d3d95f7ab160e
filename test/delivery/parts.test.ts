import { expect, test } from 'vitest';
import { Census } from '../../src/census/census.ts';
import { ClankieError } from '../../src/core/errors.ts';
import { Decisions } from '../../src/decisions/decisions.ts';
import { assembleDelivery } from '../../src/delivery/assemble.ts';
import { questionAbout } from '../../src/delivery/held-prompts.ts';
import { newPrompt } from '../../src/delivery/prompt.ts';
import { PromptStore } from '../../src/delivery/prompt-store.ts';
import { abandon } from '../../src/delivery/transitions.ts';
import { Keyboard } from '../../src/panes/keyboard.ts';
import { defaults } from '../../src/settings/schema.ts';
import { scratchStore } from '../../testkit/scratch.ts';

test("a decision does not outlast its prompt, if a crash comes between the one's end and the other's", () => {
  const { store, journal, ledger } = scratchStore();
  const [prompts, before] = [new PromptStore(store, journal, ledger), new Decisions(store, journal)];
  const [ended, held] = ['ended', 'held'].map((text) => {
    const { result } = ledger.commit({ caller: 'owner', operation: 'tell', input: text }, (id) => {
      const prompt = { ...newPrompt({ id, text, pin: { ref: 'local/s/w1:p1' }, raiseAt: 0 }), reason: 'draft' };
      prompts.add(prompt);
      return prompt;
    });
    before.set(result.id, questionAbout(result, 1));
    return result;
  });
  prompts.save(ended, abandon(ended, 'exited', 'exited', 2));

  const census = new Census(new ClankieError('herdr_missing', 'No fleet.'), console);
  const parts = { settings: defaults, store, journal, ledger, census, log: console, signal: AbortSignal.abort() };
  expect(assembleDelivery(parts).decisions.list()).toEqual([before.forSubject(held.id)]);
});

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
