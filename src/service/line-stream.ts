import type { ServerResponse } from 'node:http';
import { ClankieError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';

const GRACE_MS = 30_000;

/** A response of one JSON document a line. A failure after the first line is a last line that holds only `error`. */
export function createLineStream(response: ServerResponse, onLag: () => void) {
  let drained: Promise<void> | undefined;

  async function emit(item: unknown): Promise<void> {
    if (response.writableEnded || response.destroyed) return;
    if (response.writableLength > limits.watcherBytes) {
      end(new ClankieError('watcher_lagged', `This reader fell ${limits.watcherBytes} bytes behind.`));
      return onLag();
    }
    if (response.write(`${JSON.stringify(item)}\n`)) return;
    drained ??= new Promise((resolve) => {
      const done = () => {
        response.off('drain', done).off('close', done);
        drained = undefined;
        resolve();
      };
      response.on('drain', done).on('close', done);
    });
    return drained;
  }

  function end(error?: ClankieError): void {
    if (response.writableEnded || response.destroyed) return;
    response.end(error && `${JSON.stringify({ error })}\n`);
    const timer = setTimeout(() => response.destroy(), GRACE_MS).unref();
    response.once('close', () => clearTimeout(timer));
  }

  return { emit, end };
}
