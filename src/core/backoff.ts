/** The delay before the next try, in milliseconds: `first`, doubled for each earlier retry, up to `longest`. */
export const backoffDelay = (retries: number, { first, longest }: { first: number; longest: number }): number =>
  Math.min(first * 2 ** retries, longest);
