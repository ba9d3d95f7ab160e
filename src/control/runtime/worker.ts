// A program of its own, one for each change, so that a switch does not depend on the command that asked for it.
import { type Failure, toClankieError } from '../../core/errors.ts';
import { readPointer } from '../../core/generation.ts';
import { findPlaces } from '../../core/places.ts';
import { type GenerationAction, type GenerationRequest, type GenerationResult, makeChange } from './changes.ts';
import { GenerationStore } from './generation-store.ts';
import { watchProbation } from './probation.ts';

export type WorkerReport = { note?: string; result?: GenerationResult<GenerationAction>; error?: Failure };

/** The bundler gives a file that is only ever imported lazily a file of its own, which Node can run. */
export const workerPath = import.meta.filename;

if (process.argv[1] === workerPath) void work(JSON.parse(process.env.CLANKIE_REQUEST ?? '')).then(() => process.exit());

async function work(request: GenerationRequest): Promise<void> {
  // It may hold a registry's login, and is not for the service to inherit.
  delete process.env.CLANKIE_REQUEST;
  const places = findPlaces();
  const report = (line: WorkerReport) => process.stderr.write(`${JSON.stringify(line)}\n`);
  process.stderr.on('error', () => {});
  let result: GenerationResult<GenerationAction>;
  try {
    result = await makeChange(places, request, (note) => report({ note }));
  } catch (error) {
    return void report({ error: toClankieError(error).toJSON() });
  }
  const moved = readPointer(places);
  const isNew = 'to' in result && !result.replayed && result.from !== result.to && moved.active.id === result.to;
  const records = new GenerationStore(places);
  const from = isNew && moved.canGoBack && moved.previous && (await records.find(moved.previous.id));
  records.close();
  report({ result });
  if (from) await watchProbation(places, moved, from);
}
