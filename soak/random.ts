import { createHash } from 'node:crypto';

/** A number from 0 up to 1 that depends only on the seed and on what it is for, and so not on the order of events. */
export type Random = (...purpose: (string | number)[]) => number;

export const seedRandom =
  (seed: number): Random =>
  (...purpose) =>
    createHash('sha256')
      .update([seed, ...purpose].join('/'))
      .digest()
      .readUInt32BE() /
    2 ** 32;

/** `count` items in a shuffled order, in which each choice has its share however few there are. */
export function shuffleEvenly<T>(choices: readonly T[], count: number, random: Random, purpose: string): T[] {
  return Array.from({ length: count }, (_, at) => ({
    item: choices[at % choices.length] as T,
    at: random(purpose, at),
  }))
    .sort((one, other) => one.at - other.at)
    .map(({ item }) => item);
}
