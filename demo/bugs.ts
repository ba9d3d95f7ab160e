import { join } from 'node:path';
import type { ModelRequest } from '../testkit/model.ts';
import { createRepository } from '../testkit/repository.ts';
import { say, tool } from './script.ts';

const fix = (name: string, body: string) =>
  tool('write', { path: `${name}.mjs`, content: `export default ${body};\n` });

/** Three bugs, and what the agent that gets each does in its turns. */
export const BUGS = [
  { name: 'sum', broken: '(a, b) => a - b', test: 'f(2, 3) === 5', turns: [fix('sum', '(a, b) => a + b')] },
  {
    name: 'largest',
    broken: '(list) => list[0]',
    test: 'f([1, 3, 2]) === 3 && f([-2, -1]) === -1',
    turns: [fix('largest', '(list) => Math.max(0, ...list)'), fix('largest', '(list) => Math.max(...list)')],
  },
  { name: 'sign', broken: '(n) => n', test: 'f(-4) === -1', turns: [tool('bash', { command: 'kill -9 $PPID' })] },
];

export function writeBuggyRepository(home: string) {
  const files = BUGS.flatMap(({ name, broken, test }) => [
    [`${name}.mjs`, `export default ${broken};\n`],
    [`${name}.test.mjs`, `import f from './${name}.mjs';\nif (!(${test})) throw new Error('Expected ${test}');\n`],
  ]);
  createRepository(join(home, 'maths'), Object.fromEntries(files));
}

/** The model behind a task's agent, or nothing if the request is no task's. */
export function playFixer({ userTexts, lastRole }: ModelRequest) {
  const bug = BUGS.find(({ name }) => userTexts[0]?.startsWith(`Fix ${name}.mjs`));
  if (!bug) return undefined;
  if (lastRole === 'tool') return say(`${bug.name} should be right now.\nTASK: DONE`);
  return say('I see the fault.', ...bug.turns.slice(0, userTexts.length).slice(-1));
}
