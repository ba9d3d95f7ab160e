// Each change runs in this separate process, so that a switch outlives the command that asked for it.
import { toClankieError } from '../../core/errors.ts';
import { readPointer } from '../../core/generation.ts';
import { findPlaces } from '../../core/places.ts';
import { type GenerationResult, makeChange } from './changes.ts';
import { GenerationStore } from './generation-store.ts';
import { watchProbation } from './probation.ts';
import { type GenerationRequest, generationRequestSchema, type WorkerReport } from './worker-messages.ts';

/** Import this file only lazily: the bundler then emits it as a separate file that Node can run. */
export const workerPath = import.meta.filename;

const { CLANKIE_REQUEST } = process.env;
if (process.argv[1] === workerPath && CLANKIE_REQUEST)
  void work(generationRequestSchema.parse(JSON.parse(CLANKIE_REQUEST))).then(() => process.exit());

async function work(request: GenerationRequest): Promise<void> {
  // The request may hold a registry login, which the service must not inherit.
  delete process.env.CLANKIE_REQUEST;
  const places = findPlaces();
  const report = (line: WorkerReport) => process.stderr.write(`${JSON.stringify(line)}\n`);
  process.stderr.on('error', () => {});
  let result: GenerationResult;
  try {
    result = await makeChange(places, request, (note) => report({ note }));
  } catch (error) {
    return void report({ error: toClankieError(error).toJSON() });
  }
  const moved = readPointer(places);
  const isNew = 'to' in result && !result.replayed && result.from !== result.to && moved.active.id === result.to;
  const generations = new GenerationStore(places);
  const from = isNew && moved.canGoBack && moved.previous && (await generations.find(moved.previous.id));
  generations.close();
  report({ result });
  if (from) await watchProbation(places, moved, from);
}
