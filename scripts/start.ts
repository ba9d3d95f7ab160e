// `npm start`: the console in a terminal, else the service and its status.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { handOver } from '../bin/hand-over.cjs';
import { currentSettings } from '../src/control/setup.ts';
import { build, launcher } from '../src/core/build.ts';
import { findPlaces } from '../src/core/places.ts';
import { shellQuote } from '../src/core/text.ts';
import { HerdrCli } from '../src/herdr/cli.ts';
import { findProgram } from '../src/hosts/programs.ts';

const args = process.argv.slice(2);
const isJson = args.includes('--json');
const missing = listMissing();
const say = (line: string) => (isJson ? process.stderr : process.stdout).write(`${line}\n`);

if (isJson || !process.stdin.isTTY || !process.stdout.isTTY) {
  process.exitCode = spawnSync(process.execPath, [launcher, 'start', ...args], { stdio: 'inherit' }).status ?? 1;
  if (missing) say(`\n\`npm run demo\` shows Clankie at work without ${missing}.`);
  explainCommand();
} else if (missing && (await wantsDemo(missing))) {
  handOver(process.execPath, ['--disable-warning=ExperimentalWarning', join(build.root, 'demo/main.ts')], process.env);
} else {
  // Printed at exit, since the console takes the whole screen.
  process.on('exit', explainCommand);
  handOver(process.execPath, [launcher, ...args], process.env);
}

function listMissing(): string {
  try {
    const places = findPlaces();
    const settings = currentSettings(places);
    const needs = [!HerdrCli.find(settings, places) && 'herdr', !settings['captain.model'] && 'a model'];
    return needs.filter(Boolean).join(' or ');
  } catch {
    // Clankie itself says what is wrong with its settings.
    return '';
  }
}

async function wantsDemo(what: string): Promise<boolean> {
  const reader = createInterface({ input: process.stdin, output: process.stdout });
  const question = `Clankie does not have ${what} yet. See a scripted demo before setting up? [y/N] `;
  const answer = await reader.question(question).catch(() => {
    say('');
    process.exit(130);
  });
  reader.close();
  return /^y/i.test(answer.trim());
}

function explainCommand(): void {
  if (findProgram('clankie', process.env)) return;
  say(`\n\`clankie\` is not on your PATH. Put it there with \`npm install -g .\` in this folder, or run it as`);
  say(`  ${shellQuote(launcher)}`);
}
