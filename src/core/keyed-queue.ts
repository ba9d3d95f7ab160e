import PQueue from 'p-queue';

/** Makes a function that runs work one piece at a time for each key, in order. A failure holds up nothing. */
export function createKeyedQueue() {
  const queues = new Map<string, PQueue>();
  return <T>(key: string, work: () => T | Promise<T>): Promise<T> => {
    let queue = queues.get(key);
    if (!queue) {
      queue = new PQueue({ concurrency: 1 });
      queue.addEventListener('idle', () => queues.delete(key));
      queues.set(key, queue);
    }
    return queue.add(async () => work());
  };
}
