import { basename } from 'node:path';
import type { AgentSession, AgentState } from './model.ts';
import { argvOf, type ProcessInfo, variableOf } from './processes.ts';

const KINDS = `pi claude codex gemini cursor devin agy cline omp mastracode opencode copilot kimi kiro droid amp grok
  hermes kilo qodercli qwen maki`.split(/\s+/);
const ALIASES = new Map(Object.entries({ 'claude-code': 'claude', 'cursor-agent': 'cursor', 'kiro-cli': 'kiro' }));
const COMMANDS: Record<string, string> = { cursor: 'cursor-agent', kiro: 'kiro-cli' };
const RESUME_FLAGS: Record<string, string> = {
  pi: '--session',
  opencode: '--session',
  claude: '--resume',
  codex: 'resume',
};
const INTERPRETER = /^(node|bun|python[\d.]*|sh|bash|zsh|fish)$/;

/** Kinds whose integration owns the state. The others' integrations only name the conversation. */
export const HOOK_DRIVEN = ['pi', 'omp', 'opencode', 'kilo', 'kimi', 'mastracode'];

export function kindNamed(word = '') {
  const name = basename(word.toLowerCase()).replace(/\.(exe|cmd|bat|ps1|js)$/, '');
  return KINDS.includes(name) ? name : ALIASES.get(name);
}

export const commandFor = (kind: string) => COMMANDS[kind] ?? kind;

export function resumeCommand({ agent, value }: AgentSession) {
  const flag = RESUME_FLAGS[agent];
  return flag ? [agent, flag, value] : undefined;
}

/** Goes by the process's name, so a Node script stays hidden under `MainThread` until it sets its title. */
export function kindOfProcess(info: ProcessInfo | undefined) {
  if (!info) return undefined;
  const argv = argvOf(info);
  const isInline = ['-c', '-e', '--eval', '-p'].some((flag) => flag === argv[1]);
  const script = INTERPRETER.test(info.name) && !isInline ? argv.slice(1).find((arg) => arg[0] !== '-') : undefined;
  return [variableOf(info, 'HERDR_AGENT'), script, info.name, argv[0]].map(kindNamed).find(Boolean);
}

/** Only pi's screen rule is played. Any other kind reads as idle, as it does in herdr when no rule matches. */
export const stateOnScreen = (kind: string | undefined, text: string): AgentState =>
  kind === 'pi' && /working\.\.\./i.test(text) ? 'working' : 'idle';
