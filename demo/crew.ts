import { setTimeout as sleep } from 'node:timers/promises';
import type { ModelReply, ModelRequest } from '../testkit/model.ts';
import { ROUTES } from './project.ts';
import { resultsIn, say, tool } from './script.ts';

// About half an hour of work.
const SLOW_STEP_MS = 15_000;
const SLOW_STEPS = 120;

type CrewMember = {
  name: string;
  folder: string;
  /** Its status when the demo opens. */
  status: string;
  approvals?: boolean;
  brief?: string;
  /** Gives its next reply from its tools' results. */
  play?(results: string[]): ModelReply | Promise<ModelReply>;
};

export const crew: CrewMember[] = [
  {
    name: 'migrations',
    folder: 'db',
    status: 'blocked',
    approvals: true,
    brief: 'Apply the pending migration to staging.',
    play([read, applied]) {
      const path = '0042_drop_legacy_sessions.sql';
      if (!read) return say('First I will read the migration.', tool('read', { path }));
      if (applied) return say(applied.trim());
      return say('It drops a table for good.', tool('bash', { command: `./migrate.sh staging ${path}` }));
    },
  },
  {
    name: 'cart-rounding',
    folder: 'cart',
    status: 'done',
    brief: 'Cart totals are off by a fraction of a cent. Fix that and run the tests.',
    play([written, tested]) {
      const content =
        'export const total = (prices) => prices.reduce((sum, price) => sum + Math.round(price * 100), 0) / 100;\n';
      if (!written) return say('Prices are added as floats.', tool('write', { path: 'total.mjs', content }));
      if (!tested) return say('Now the tests.', tool('bash', { command: 'node --test --test-reporter=tap' }));
      const [passed, failed] = ['pass', 'fail'].map((word) => new RegExp(`^# ${word} (\\d+)`, 'm').exec(tested)?.[1]);
      return say(`Totals are now added in whole cents. ${passed} tests pass and ${failed} fail.`);
    },
  },
  {
    name: 'api-docs',
    folder: 'api',
    status: 'working',
    brief: 'Go through the API and check each route against the manual.',
    async play({ length: steps }) {
      if (steps >= SLOW_STEPS) return say('I have been through every route.');
      if (steps > 0) await sleep(SLOW_STEP_MS);
      const route = ROUTES[steps % ROUTES.length];
      return say(`Checking the routes for ${route}.`, tool('read', { path: `${route}.mjs` }));
    },
  },
  { name: 'storefront', folder: 'web', status: 'idle' },
];

/** What any of them does when told to, later on. */
const ERRANDS = [
  {
    words: /count.*files/i,
    call: tool('bash', { command: 'ls | wc -l' }),
    report: (count: string) => `Files here: ${count.trim()}.`,
  },
  {
    words: /read.*back/i,
    call: tool('read', { path: '0042_drop_legacy_sessions.sql' }),
    report: (sql: string) => `It was: ${sql.trim().split('\n').at(-1)}`,
  },
];

/** The model behind every agent. It knows which one is asking by the brief. */
export function playAgent(request: ModelRequest) {
  const agent = crew.find(({ brief }) => brief === request.lastUserText);
  return agent?.play?.(resultsIn(request)) ?? improvise(request.lastUserText, resultsIn(request));
}

function improvise(said: string, [result]: string[]) {
  const errand = ERRANDS.find(({ words }) => words.test(said));
  if (!errand) return say('I am a script, and have no lines for that.');
  return result ? say(errand.report(result)) : say('I will look.', errand.call);
}
