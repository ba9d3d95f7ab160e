#!/usr/bin/env node
// Plays herdr 0.8.2 for tests on machines without it. test/contract holds the two to the same behaviour.
import { agentCommand } from './cli/agent.ts';
import { integrationCommand } from './cli/integration.ts';
import { sessionCommand } from './cli/session.ts';
import { usageError } from './errors.ts';
import { selectSession, VERSION } from './places.ts';

try {
  const { flag, words } = takeSessionFlag(process.argv.slice(2));
  await run(words, selectSession(flag));
} catch (error) {
  if (!error.exitCode) throw error;
  console.error(error.message);
  process.exitCode = error.exitCode;
}

async function run([command, ...args], place) {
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
function takeSessionFlag(args) {
  const words = [];
  let flag = null;
  while (args.length > 0 && args[0] !== '--') {
    const word = args.shift();
    if (word === '--session') flag = args.shift() ?? '';
    else if (word.startsWith('--session=')) flag = word.slice('--session='.length);
    else words.push(word);
  }
  return { flag, words: [...words, ...args] };
}
