import { useEffect, useState } from 'preact/hooks';
import type { CallName, Input, Output } from '../../src/client/types.ts';
import { coalesce } from '../../src/core/coalesce.ts';
import { type Failure, toClankieError } from '../../src/core/errors.ts';
import { sleep } from '../../src/core/waiting.ts';
import { client, journalEvents } from './store.ts';

const LEAST_GAP_MS = 300;
const RETRY_MS = 2000;

export type QueryState<N extends CallName> = { data?: Output<N>; failure?: Failure };

/**
 * Asks, and again after each journal event whose type matches, and when `mark` changes. The last answer stays while
 * Clankie is out of reach.
 */
export function useQuery<N extends CallName>(name: N, input: Input<N>, after: RegExp | null, mark = ''): QueryState<N> {
  const [answer, setAnswer] = useState<QueryState<N>>({});
  useEffect(() => {
    const gone = new AbortController();
    const { signal } = gone;
    const ask = coalesce(async () => {
      if (signal.aborted) return;
      try {
        setAnswer({ data: await client.call(name, input, { signal }) });
      } catch (thrown) {
        if (signal.aborted) return;
        const failure = toClankieError(thrown).toJSON();
        const isAway = failure.code === 'service_lost';
        setAnswer(({ data }) => (isAway && data ? { data } : { failure }));
        if (isAway) void sleep(RETRY_MS, signal).then(ask);
      }
      await sleep(LEAST_GAP_MS, signal);
    });
    void ask();
    void journalEvents.listen(signal, (type) => (type === '*' || after?.test(type)) && void ask());
    return () => gone.abort();
  }, [name, JSON.stringify(input), mark]);
  return answer;
}
