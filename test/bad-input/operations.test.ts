import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { limits } from '../../src/core/limits.ts';
import { isHeavy } from '../../testkit/heavy.ts';
import { sharePausedWorld } from './support.ts';

const { call, project, isSameService } = await sharePausedWorld();

// These end the service, start programs, or reach an address that the input names.
const LEFT_OUT =
  /^(service\.stop|runtime\.|unpause|exec|job\.start|machine\.add|push\.subscribe|herdr\.(control|arrange))/;
const AWKWARD = [
  '',
  ' ',
  '\0',
  '\ud800',
  '..',
  '/',
  '~',
  '-x',
  '__proto__',
  'constructor',
  '%',
  "'",
  '*',
  '(',
  'x'.repeat(20_000),
];
const task = await call('task.add', { brief: 'Work', repo: project.root });
await call('task.cancel', { id: task.id });
// With real names among them, an input gets past the first check.
const REAL = [project.root, project.at('a.txt'), `${project.root}/\0`, `${project.at('a.txt')}/b`, 'main', task.id];
const text = fc.oneof(fc.constantFrom(...AWKWARD), fc.constantFrom(...REAL), fc.string({ unit: 'binary' }));

/** Values of the right shape and awkward content, and now and then of any shape. */
function fitting(schema) {
  const options = schema.anyOf ?? schema.oneOf;
  if (options) return fc.oneof(...options.map(fitting));
  if (schema.enum) return fc.constantFrom(...schema.enum);
  if (schema.type === 'string') return text;
  if (schema.type === 'boolean') return fc.boolean();
  if (/integer|number/.test(schema.type)) return fc.constantFrom(-1, 0, 1, 1, 0.001, 2 ** 53 - 1);
  if (schema.type === 'array') return fc.array(fitting(schema.items ?? {}), { maxLength: 3 });
  if (!schema.properties) return fc.jsonValue({ maxDepth: 2 });
  const field = ([name, inner]) => [
    name,
    fc.oneof({ weight: 19, arbitrary: fitting(inner) }, fc.jsonValue({ maxDepth: 1 })),
  ];
  return fc.record(Object.fromEntries(Object.entries(schema.properties).map(field)), {
    requiredKeys: schema.required ?? [],
  });
}

test('every operation meets awkward input with a result or a clear error', async () => {
  const { operations } = await call('operations');
  const tried = operations.filter(({ name, kind }) => kind !== 'stream' && !LEFT_OUT.test(name));
  const faults = [];
  for (const { name, input: schema } of tried) {
    const inputs = await fc.sample(fitting(schema), {
      seed: 11,
      numRuns: isHeavy ? 500 : 25,
    });
    for (const json of new Set(inputs.map((input) => JSON.stringify(input)))) {
      const error = await call(name, JSON.parse(json)).then(
        () => undefined,
        (error) => error,
      );
      if (
        error &&
        (/^(internal|service_)/.test(error.code ?? 'internal') ||
          !error.hint ||
          error.message.length > limits.errorCharacters)
      )
        faults.push(`${name} ${json.slice(0, 200)}: ${error.code} ${error.message.slice(0, 200)}`);
    }
  }
  expect(tried.length).toBeGreaterThan(70);
  expect(faults).toEqual([]);
  expect(await isSameService()).toBe(true);
});
