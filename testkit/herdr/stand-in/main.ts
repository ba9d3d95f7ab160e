#!/usr/bin/env node
// Plays herdr 0.8.2 for tests on machines without it. test/contract holds the two to the same behaviour.
import { agentCommand } from './cli/agent.ts';
import { integrationCommand } from './cli/integration.ts';
import { sessionCommand } from './cli/session.ts';
import { ExitError, usageError } from './errors.ts';
import { type Place, selectSession, VERSION } from './places.ts';

try {
  const { flag, words } = takeSessionFlag(process.argv.slice(2));
  await run(words, selectSession(flag));
} catch (error) {
  if (!(error instanceof ExitError)) throw error;
  console.error(error.message);
  process.exitCode = error.exitCode;
}

async function run([command, ...args]: string[], place: Place) {
  switch (command) {
    case undefined:
      return console.log(`The herdr stand-in has no TUI. It would attach to ${place.name} at ${place.socket}`);
    case '--version':
    case '-V':
      return console.log(`herdr ${VERSION}`);
    case 'server':
      if (args.length > 0) throw usageError('usage: herdr server');
      return (await import('./server.ts')).serve(place);
    case 'api':
      return (await import('./cli/api.ts')).apiCommand(args);
    case 'session':
      return sessionCommand(args);
    case 'agent':
      return agentCommand(args, place);
    case 'terminal':
      return (await import('./cli/terminal.ts')).terminalCommand(args, place);
    case 'integration':
      return integrationCommand(args);
    default:
      throw usageError(`unknown command: ${command}`);
  }
}

/** As in herdr, the flag counts in any position before `--`, even where a prompt was meant. */
function takeSessionFlag(args: string[]) {
  const words: string[] = [];
  let flag: string | undefined;
  for (let word = args[0]; word !== undefined && word !== '--'; word = args[0]) {
    args.shift();
    if (word === '--session') flag = args.shift() ?? '';
    else if (word.startsWith('--session=')) flag = word.slice('--session='.length);
    else words.push(word);
  }
  return { flag, words: [...words, ...args] };
}
