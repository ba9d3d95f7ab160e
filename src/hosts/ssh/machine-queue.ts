import PQueue from 'p-queue';
import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';

/** Makes a function that limits how much work runs on a machine at once, and how much may wait. */
export function createMachineQueue(concurrency: number = limits.machinePrograms) {
  const queue = new PQueue({ concurrency });
  return async <T>(work: () => Promise<T>): Promise<T> => {
    if (queue.size < limits.machineQueue) return queue.add(work);
    throw new ClankieError('limit_exceeded', `${limits.machineQueue} programs are waiting for the machine already.`);
  };
}
