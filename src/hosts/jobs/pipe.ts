import { readSync } from 'node:fs';
import { Socket } from 'node:net';
import { codeOf } from '../../core/errors.ts';
import { sleep } from '../../core/waiting.ts';

const POLL_MS = 100;

/**
 * Reads a FIFO that was opened without blocking. Gives a function that waits until its last writer has closed it.
 * macOS's kqueue does not report that, so the wait asks by reading: a FIFO with no writer gives 0 bytes.
 */
export function followPipe(fd: number, onData: (bytes: Buffer) => void): () => Promise<void> {
  const pipe = new Socket({ fd, writable: false }).on('data', onData).on('error', () => {});
  return async () => {
    while (!pipe.destroyed) {
      const bytes = readWaiting(fd);
      if (bytes?.length === 0) return;
      if (bytes) onData(bytes);
      await sleep(bytes ? 1 : POLL_MS);
    }
  };
}

/** Undefined while a writer has the pipe open and has written nothing more. */
function readWaiting(fd: number): Buffer | undefined {
  const bytes = Buffer.allocUnsafe(65_536);
  try {
    return bytes.subarray(0, readSync(fd, bytes));
  } catch (error) {
    if (codeOf(error) === 'EAGAIN') return undefined;
    throw error;
  }
}
