import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { LAUNCHER } from '../testkit/clankie.ts';
import { quote } from '../testkit/quote.ts';
import type { Env, Sandbox } from '../testkit/sandbox.ts';
import { scenes } from './scenes/index.ts';
import type { Stage } from './stage.ts';

// How to draw in this terminal. Nothing else of the owner's environment goes in.
const TERMINAL = ['TERM', 'COLORTERM', 'NO_COLOR', 'TERM_PROGRAM'];

/** Opens the console on the stage, and gives its exit code. */
export async function openConsole({ sandbox, clankie, signal }: Stage) {
  signal.throwIfAborted();
  writeCommand(sandbox, clankie.env);

  const herdr = sandbox.herdr.kind === 'real' ? 'real herdr' : 'stand-in herdr';
  const env = {
    ...clankie.env,
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => TERMINAL.includes(name))),
    CLANKIE_CONSOLE_LABEL: `DEMO: scripted model, ${herdr}`,
  };
  const subprocess = execa(process.execPath, [LAUNCHER], {
    cwd: sandbox.home,
    env,
    extendEnv: false,
    stdio: 'inherit',
    reject: false,
  });
  // The console must hand the terminal back, and must not start another service when this one goes.
  sandbox.onDispose(async () => {
    subprocess.kill();
    await subprocess;
  });
  const { exitCode = 1 } = await subprocess;
  console.log('The demo is over, and its service and agents end with it. `npm start` sets up your own.');
  return exitCode;
}

/** For reading while the stage is set, since the console takes the whole screen. */
export function suggestThings(sandbox: Sandbox) {
  const questions = scenes.map(({ question }) => `"${question}"`);
  console.log(`Ask ${questions.join(', ')}. Ctrl+D leaves.`);
  console.log(`From another terminal, this demo's \`clankie\` is ${commandPath(sandbox)}\n`);
}

const commandPath = (sandbox: Sandbox) => join(sandbox.root, 'clankie');

function writeCommand(sandbox: Sandbox, env: Env) {
  const words = ['env', '-i', ...Object.entries(env).map((pair) => pair.join('=')), process.execPath, LAUNCHER];
  writeFileSync(commandPath(sandbox), `#!/bin/sh\nexec ${words.map(quote).join(' ')} "$@"\n`, { mode: 0o700 });
}
