import { useEffect, useState } from 'preact/hooks';
import type { CallName, Input, Output } from '../../src/client/types.ts';
import { coalesce } from '../../src/core/coalesce.ts';
import { type Failure, toClankieError } from '../../src/core/errors.ts';
import type { EventPrefix } from '../../src/core/events.ts';
import { sleep } from '../../src/core/waiting.ts';
import { client, journalEvents } from './store.ts';

const MIN_GAP_MS = 300;
const RETRY_MS = 2000;

type QueryState<N extends CallName> = { data?: Output<N>; failure?: Failure };

/**
 * Runs a query, and again after each journal event that `after` names, and when `version` changes. The last result
 * stays while Clankie is out of reach.
 */
export function useQuery<N extends CallName>(
  name: N,
  input: Input<N>,
  after: EventPrefix[],
  version = '',
): QueryState<N> {
  const [answer, setAnswer] = useState<QueryState<N>>({});
  useEffect(() => {
    const unmounted = new AbortController();
    const { signal } = unmounted;
    const refresh = coalesce(async () => {
      if (signal.aborted) return;
      try {
        setAnswer({ data: await client.call(name, input, { signal }) });
      } catch (thrown) {
        if (signal.aborted) return;
        const failure = toClankieError(thrown).toJSON();
        const isOffline = failure.code === 'service_lost';
        setAnswer(({ data }) => (isOffline && data ? { data } : { failure }));
        if (isOffline) void sleep(RETRY_MS, signal).then(refresh);
      }
      await sleep(MIN_GAP_MS, signal);
    });
    void refresh();
    void journalEvents.listen(
      signal,
      (type) => (type === '*' || after.some((prefix) => type.startsWith(prefix))) && void refresh(),
    );
    return () => unmounted.abort();
  }, [name, JSON.stringify(input), version]);
  return answer;
}
