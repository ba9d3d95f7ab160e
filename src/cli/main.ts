import { findCommand } from './command.ts';
import { serveCommands } from './commands/serve.ts';
import { execute } from './execute.ts';

/** The full bundle's entry. The service loads no other command, and so none of the integrations that they import. */
export async function run(args: string[]): Promise<void> {
  const serve = findCommand(serveCommands, args);
  return serve ? execute(serve.command, serve.rest) : (await import('./all-commands.ts')).runCommand(args);
}
