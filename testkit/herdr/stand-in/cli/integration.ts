import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { commandError, usageError } from '../errors.ts';

const NEVER_INSTALLED = {
  claude: '.claude/hooks/herdr-agent-state.sh',
  codex: '.codex/herdr-agent-state.sh',
  opencode: '.config/opencode/plugins/herdr-agent-state.js',
};

export function integrationCommand([verb, kind]: string[]) {
  const piFolder = process.env.PI_CODING_AGENT_DIR || join(homedir(), '.pi', 'agent');
  const extensions = join(piFolder, 'extensions');
  const file = join(extensions, 'herdr-agent-state.ts');

  if (verb === 'status') {
    console.log(`pi: ${existsSync(file) ? 'current (v8)' : 'not installed'} (${file})`);
    for (const [name, path] of Object.entries(NEVER_INSTALLED)) {
      console.log(`${name}: not installed (${join(homedir(), path)})`);
    }
    return;
  }
  if (verb !== 'install' || kind !== 'pi') throw usageError('usage: herdr integration status | install pi');
  if (!existsSync(piFolder)) throw commandError(`pi extension directory not found at ${extensions}`);
  mkdirSync(extensions, { recursive: true });
  // pi caches a compiled extension by its real path, and would load its compiler again for each new copy.
  rmSync(file, { force: true });
  symlinkSync(join(import.meta.dirname, '..', 'pi-extension.ts'), file);
  console.log(`installed pi integration to ${file}`);
}
