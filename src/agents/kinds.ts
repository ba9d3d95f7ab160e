import type { AgentKind } from './kind.ts';
import { claudeRecords } from './records/claude.ts';
import { codexRecords } from './records/codex.ts';
import { geminiRecords } from './records/gemini.ts';
import { ompRecords } from './records/omp.ts';
import { opencodeRecords } from './records/opencode.ts';
import { piRecords } from './records/pi.ts';
import { qwenRecords } from './records/qwen.ts';
import { claudeScreen } from './screens/claude.ts';
import { codexScreen } from './screens/codex.ts';
import { geminiScreen } from './screens/gemini.ts';
import { ompScreen } from './screens/omp.ts';
import { opencodeScreen } from './screens/opencode.ts';
import { piScreen } from './screens/pi.ts';
import { qwenScreen } from './screens/qwen.ts';

/** `name` is herdr's. An agent of any other kind is known by herdr's status alone. */
export const kindOf = (name: string): AgentKind | undefined => kinds.find((kind) => kind.name === name);

export const kinds: readonly AgentKind[] = [
  { name: 'pi', ...piScreen, ...piRecords },
  { name: 'claude', ...claudeScreen, ...claudeRecords },
  { name: 'codex', ...codexScreen, ...codexRecords },
  { name: 'opencode', ...opencodeScreen, ...opencodeRecords },
  { name: 'gemini', ...geminiScreen, ...geminiRecords },
  { name: 'qwen', ...qwenScreen, ...qwenRecords },
  { name: 'omp', ...ompScreen, ...ompRecords },
];
