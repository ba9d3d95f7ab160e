import { parseArgs } from 'node:util';
import { messageOf } from '../src/core/errors.ts';
import { refuse } from '../testkit/refuse.ts';
import { SIZES } from './plan.ts';

const USAGE = `Usage: npm run soak -- [--size ${Object.keys(SIZES).join('|')}] [--seed N] [--json] [--keep DIR] [--stand-in]
  --size      full unless you say otherwise
  --seed      decides the work, and when each fault falls due. 1 unless you say otherwise
  --keep      copy the evidence and the scratch homes to DIR
  --stand-in  run even with no real herdr. The figures then say nothing about herdr`;

export function readOptions() {
  try {
    const { values } = parseArgs({
      options: {
        size: { type: 'string', default: 'full' },
        seed: { type: 'string', default: '1' },
        keep: { type: 'string' },
        json: { type: 'boolean' },
        'stand-in': { type: 'boolean' },
        help: { type: 'boolean', short: 'h' },
      },
    });
    const { size, seed, keep, json, help } = values;
    if (help) {
      console.log(USAGE);
      process.exit(0);
    }
    if (!Object.hasOwn(SIZES, size)) throw new Error(`There is no size "${size}".`);
    if (!/^\d{1,15}$/.test(seed)) throw new Error(`--seed takes a whole number, not "${seed}".`);
    return { size: size as keyof typeof SIZES, seed: Number(seed), keep, json, standIn: values['stand-in'] };
  } catch (error) {
    return refuse(`${messageOf(error)}\n${USAGE}`, 2);
  }
}
