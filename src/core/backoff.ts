/** The first and the longest delay between tries, in milliseconds. */
export type Backoff = { first: number; longest: number };

/** The delay before the next try: `first` after no earlier retry, and twice as long after each one. */
export const backoffDelay = (retries: number, { first, longest }: Backoff): number =>
  Math.min(first * 2 ** retries, longest);
