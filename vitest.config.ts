import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

const SLOW =
  /limits-waits|kill-sweep|wakes|turns|recovery|packaging|demo\.test|manual\/commands|soak\/short|browser\/extension|runtime\/switch|upgrade\/state-folder/;

// By default the largest files go first, and a short file with a long test would run alone at the end.
class SlowFirst extends BaseSequencer {
  async sort(files) {
    const sorted = await super.sort(files);
    return sorted.toSorted((one, other) => Number(SLOW.test(other.moduleId)) - Number(SLOW.test(one.moduleId)));
  }
}

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['testkit/global-setup.ts'],
    // Deadlines only end a test that hangs. No test passes or fails on speed.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 45_000, interval: 100 } },
    // Tests mostly wait for other processes, so more files than cores can run at once.
    maxWorkers: 6,
    // What is tested runs in processes of its own, and a new worker for each file would cost a second.
    isolate: false,
    sequence: { sequencer: SlowFirst },
  },
});
