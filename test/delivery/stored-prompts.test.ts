import { expect, test } from 'vitest';
import * as z from 'zod';
import { Census } from '../../src/census/census.ts';
import { ClankieError } from '../../src/core/errors.ts';
import { Decisions } from '../../src/decisions/decisions.ts';
import { assembleDelivery } from '../../src/delivery/assemble.ts';
import { questionAbout } from '../../src/delivery/held-prompts.ts';
import { newPrompt } from '../../src/delivery/prompt.ts';
import { PromptStore } from '../../src/delivery/prompt-store.ts';
import { abandon } from '../../src/delivery/transitions.ts';
import { defaults } from '../../src/settings/schema.ts';
import { scratchStore } from '../../testkit/scratch.ts';

const IDENTITY = {
  pid: 1,
  birth: 'b',
  ref: 'local/s/w1:p1',
  herdrSession: 's',
  name: null,
  kind: 'pi',
  terminalId: 'term_1',
  paneId: 'w1:p1',
  session: null,
  conversation: null,
};

const FLAGS = { isNow: false, isCommand: false, isBlind: false };

const queuedPrompt = (id: string, text: string) =>
  newPrompt({ id, text, identity: IDENTITY, notes: [], ...FLAGS, queuedAt: 0, raiseAt: 0 });

test('a decision is closed at start-up if its prompt ended just before a crash', () => {
  const { store, journal, ledger } = scratchStore();
  const [prompts, before] = [new PromptStore(store, journal, ledger), new Decisions(store, journal)];
  const [ended, held] = ['ended', 'held'].map((text) => {
    const { result } = ledger.commit({ caller: 'owner', operation: 'tell', input: text }, (id) => {
      const prompt = { ...queuedPrompt(id, text), reason: 'draft' };
      prompts.add(prompt);
      return prompt;
    });
    before.set(result.id, questionAbout(result, 1));
    return result;
  });
  prompts.save(ended, abandon(ended, 'exited', 'exited', 2));

  const census = new Census(new ClankieError('herdr_missing', 'No fleet.'), console);
  const decisions = new Decisions(store, journal);
  const signal = AbortSignal.abort();
  assembleDelivery({ settings: defaults, store, journal, ledger, census, decisions, log: console, signal });
  expect(decisions.list()).toMatchObject([before.forSubject(held.id)]);
});

test('a prompt is stored under the keys that earlier versions wrote, and read back whole', () => {
  const { store, journal, ledger } = scratchStore();
  const prompts = new PromptStore(store, journal, ledger);
  const { result: prompt } = ledger.commit({ caller: 'owner', operation: 'tell', input: 'hello' }, (id) => {
    const queued = queuedPrompt(id, 'hello');
    prompts.add(queued);
    return queued;
  });
  const keys = store.column(z.string(), 'SELECT key FROM prompts, json_each(state) ORDER BY key');
  expect(keys.join(' ')).toBe(
    'delivery_state ending evidence heardAt id isBlind isCommand isNow lastError marks notes phase pin queuedAt ' +
      'raiseAt reason record sending tokens',
  );
  expect(prompts.find(prompt.id)).toEqual(prompt);
});
