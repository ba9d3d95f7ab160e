import type { ModelRequest } from '../testkit/model.ts';
import { readCensus, withoutCensus } from './census.ts';
import { scenes } from './scenes/index.ts';
import type { ToolOutcome } from './scenes/scene.ts';
import { resultsIn, say } from './script.ts';

/** The captain's model. It knows nothing of the crew: every fact comes from the census or a tool in the request. */
export function playCaptain(request: ModelRequest) {
  const census = readCensus(request.text);
  if (!census) return say('No census came with this message, so I cannot see the fleet.');
  const turn = { said: withoutCensus(request.lastUserText), census, results: resultsIn(request).map(parse) };
  // Later scenes are the more particular ones.
  for (const scene of scenes.toReversed()) {
    const reply = scene.answer?.(turn);
    if (reply) return reply;
  }
  const questions = scenes.map(({ question }) => `- ${question}`);
  return say(`I am a script and have no lines for that. I see ${census.summary} Try:\n\n${questions.join('\n')}`);
}

function parse(result: string): ToolOutcome<object> {
  try {
    return JSON.parse(withoutCensus(result));
  } catch {
    return { error: { message: result } };
  }
}
