// `npm run demo`: real Clankie, herdr and pi on a throwaway home. Only the model is scripted.

import { chooseHerdr, inThrowawayHome } from '../testkit/throwaway.ts';
import { playCaptain } from './captain.ts';
import { openConsole, suggestThings } from './console.ts';
import { setStage } from './stage.ts';
import { tellStory } from './story.ts';

const herdr = chooseHerdr();
const hasTerminal = process.stdin.isTTY && process.stdout.isTTY;

await inThrowawayHome(herdr, async (sandbox, signal) => {
  const isReal = herdr.kind === 'real';
  console.log(`Clankie demo
  model   scripted, not an AI. All that it says is marked [scripted]
  agents  real pi processes, on that scripted model
  herdr   ${isReal ? `the real one, ${herdr.path}, on a server of its own` : 'the stand-in from the tests, not the real one'}
  home    ${sandbox.root}, removed at the end. Yours is not touched
`);
  if (hasTerminal) suggestThings(sandbox);
  console.log('Starting the agents and the service…');
  const stage = await setStage(sandbox, playCaptain, signal);
  return hasTerminal ? openConsole(stage) : tellStory(stage);
});
