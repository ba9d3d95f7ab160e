import { limits } from '../core/limits.ts';
import type { PiRuntime } from './pi.ts';

/** The message that providers' libraries use, which makes pi retry. */
export const TIMED_OUT = 'Request timed out';

/** pi times only the wait for a reply to begin. Node would report later silence just like a dropped connection. */
export function addIdleTimeout(runtime: PiRuntime): void {
  const stream = runtime.streamSimple.bind(runtime);
  // Bedrock's library does not use fetch, and refuses to be given one.
  runtime.streamSimple = (model, context, options) =>
    stream(model, context, model.api === 'bedrock-converse-stream' ? options : { ...options, fetch: timedFetch });
}

/** Any byte counts, since a provider may send only comments while its model thinks. */
const timedFetch: typeof fetch = async (input, init) => {
  const silence = new AbortController();
  async function withTimeout<T>(next: Promise<T>): Promise<T> {
    const timer = setTimeout(() => silence.abort(new Error(TIMED_OUT)), limits.providerSeconds * 1000);
    try {
      return await next;
    } catch (error) {
      // Node's own limit is as long, and may come first.
      throw /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(Object(error).cause?.code) ? new Error(TIMED_OUT) : error;
    } finally {
      clearTimeout(timer);
    }
  }
  const signal = AbortSignal.any([silence.signal, ...(init?.signal ? [init.signal] : [])]);
  const response = await withTimeout(fetch(input, { ...init, signal }));
  const reader = response.body?.getReader();
  if (!reader) return response;
  const body = new ReadableStream({
    async pull(controller) {
      const { done, value } = await withTimeout(reader.read());
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: (reason) => reader.cancel(reason),
  });
  return new Response(body, response);
};
