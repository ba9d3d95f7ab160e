import { quote } from '../testkit/quote.ts';
import { scenes } from './scenes/index.ts';
import type { Stage } from './stage.ts';

/** Plays each scene through the built CLI, and prints what a person would have typed and seen. */
export async function tellStory(stage: Stage) {
  const narrate = (line: string) => console.log(`\n# ${line}`);
  async function type(...args: string[]) {
    stage.signal.throwIfAborted();
    console.log(`$ clankie ${args.map(quote).join(' ')}`);
    const { all, exitCode } = await stage.clankie.run(args, { all: true });
    stage.signal.throwIfAborted();
    console.log(all);
    if (exitCode !== 0) throw new Error(`That command exited ${exitCode}.`);
  }

  for (const scene of scenes) await scene.play?.({ ...stage, narrate, type });
  narrate('Run `npm run demo` in a terminal to talk to this captain in the console, or `npm start` for your own.');
  return 0;
}
