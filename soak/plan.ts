import { present } from '../testkit/present.ts';
import { type Random, seedRandom, shuffleEvenly } from './random.ts';

export const FAULTS = {
  kill: 'kill -9 of the service',
  herdr: 'herdr restarts',
  crash: 'agent crashes',
  rate_limit: 'spells of 429',
  server_error: 'spells of 500',
  ssh: 'SSH drops',
  link: 'link drops',
  disk: 'full disks',
};
export type Fault = keyof typeof FAULTS;

type Work = { tasks: number; prompts: number };

/** `agents` is how many take prompts in each column, here and over SSH. `calm` is more work, done after the faults. */
export type Size = Work & {
  faults: Record<Fault, number>;
  calm: Work;
  agents: { here: number; far: number };
  tasksAtOnce: number;
};

export const SIZES = {
  short: {
    tasks: 2,
    prompts: 6,
    faults: { kill: 3, herdr: 1, crash: 1, rate_limit: 1, server_error: 1, ssh: 1, link: 1, disk: 1 },
    calm: { tasks: 0, prompts: 0 },
    agents: { here: 1, far: 0 },
    tasksAtOnce: 2,
  },
  medium: {
    tasks: 30,
    prompts: 150,
    faults: { kill: 30, herdr: 2, crash: 6, rate_limit: 2, server_error: 2, ssh: 3, link: 3, disk: 3 },
    calm: { tasks: 0, prompts: 0 },
    agents: { here: 2, far: 1 },
    tasksAtOnce: 4,
  },
  full: {
    tasks: 200,
    prompts: 1000,
    faults: { kill: 200, herdr: 6, crash: 30, rate_limit: 6, server_error: 6, ssh: 10, link: 10, disk: 6 },
    calm: { tasks: 50, prompts: 1000 },
    agents: { here: 4, far: 2 },
    tasksAtOnce: 8,
  },
} satisfies Record<string, Size>;

/**
 * How a task's agent behaves. `late` claims to be done before it is, `never` always does, `sloppy` commits nothing, and
 * `revised` breaks its own work when it is asked for more.
 */
const BEHAVIOURS = ['late', 'sloppy', 'tidy', 'asks', 'never', 'revised', 'tidy'] as const;
const ROUTES = ['captain', 'link', 'cli', 'socket', 'captain', 'socket'] as const;
const BODIES = [
  'Say where you are.',
  'Two lines,\nand "quotes", $HOME, `ticks` and é🙂 in the second.',
  `A long one.\n${'It has many lines, so the agent folds it in its box.\n'.repeat(30)}The end.`,
  'Run a command first.',
];

export type PlannedTask = {
  name: string;
  behaviour: (typeof BEHAVIOURS)[number];
  isFar: boolean;
  ending: 'land' | 'cancel';
};
export type PlannedPrompt = { number: number; route: (typeof ROUTES)[number]; body: string };
export type Phase = { tasks: PlannedTask[]; prompts: PlannedPrompt[] };

/** A fault falls due when the share `at` of the work is done, so a slow machine gets as many as a fast one. */
export type ScheduledFault = { number: number; at: number };

export type Plan = { random: Random; size: Size; faulty: Phase; calm: Phase; schedule: Map<Fault, ScheduledFault[]> };

export function makePlan(seed: number, size: Size): Plan {
  const random = seedRandom(seed);
  const schedule = Object.entries(size.faults).map(([fault, count]): [Fault, ScheduledFault[]] => [
    fault as Fault,
    // Each fault has a slot of its own, and some work is still left at the last one.
    Array.from({ length: count }, (_, number) => ({ number, at: (0.95 * (number + random(fault, number))) / count })),
  ]);
  const faulty = planPhase(size, { tasks: 0, prompts: 0 }, random);
  return { random, size, faulty, calm: planPhase(size.calm, size, random), schedule: new Map(schedule) };
}

function planPhase({ tasks, prompts }: Work, before: Work, random: Random): Phase {
  const places = shuffleEvenly([false, true, false, false], tasks, random, 'place');
  const bodies = shuffleEvenly(BODIES, prompts, random, 'body');
  return {
    tasks: shuffleEvenly(BEHAVIOURS, tasks, random, 'manner').map((behaviour, at) => ({
      name: `t${before.tasks + at}`,
      behaviour,
      isFar: places[at] === true,
      ending: behaviour === 'never' || random('ending', at) < 0.15 ? 'cancel' : 'land',
    })),
    prompts: shuffleEvenly(ROUTES, prompts, random, 'route').map((route, at) => ({
      number: before.prompts + at,
      route,
      body: present(bodies[at], 'body'),
    })),
  };
}
