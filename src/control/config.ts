import { CALLER_VARIABLE } from '../core/callers.ts';
import { ClankieError } from '../core/errors.ts';
import { requireDirectory } from '../core/files.ts';
import type { Places } from '../core/places.ts';
import { isExecutable } from '../hosts/programs.ts';
import { isSettingKey, KEY_NAMES, type SettingKey } from '../settings/schema.ts';
import { type SavedSettings, saveSettings, setModelName, toAbsolutePath } from './setup.ts';

const OWNER_ONLY_KEYS = [
  'captain.mayAnswer',
  'captain.mayLand',
  'captain.shellWhenWoken',
  'captain.dailyTokens',
  'service.publicUrl',
];

/** Changes one setting from typed text. Undefined removes the key. */
export async function setConfig(places: Places, name: string, text: string | undefined): Promise<SavedSettings> {
  const key = requireKey(name);
  if ((OWNER_ONLY_KEYS.includes(key) || /^(workstation|alerts|inbox)\./.test(key)) && process.env[CALLER_VARIABLE]) {
    throw new ClankieError('forbidden', 'The captain cannot change what it is allowed to do.');
  }
  if (text === undefined) return saveSettings(places, { [key]: undefined });
  if (key === 'captain.model') return setModelName(places, text);
  return saveSettings(places, { [key]: readValue(places, key, text) });
}

export function requireKey(name: string): SettingKey {
  if (isSettingKey(name)) return name;
  const split = (key: string) => key.toLowerCase().split('.');
  const near = KEY_NAMES.filter((key) => split(key).some((part) => split(name).includes(part)));
  const hint = `${near.length > 0 ? `Like it: ${near.join(', ')}. ` : ''}\`clankie config get\` lists them all.`;
  throw new ClankieError('invalid_input', `There is no setting "${name}".`, { hint });
}

function readValue(places: Places, key: SettingKey, text: string): unknown {
  switch (key) {
    case 'environment.keep':
    case 'alerts.pushHosts':
      return text.split(/[\s,"[\]]+/).filter(Boolean);
    case 'tasks.agentArgs':
    case 'tasks.repositories':
      return parseJson(text);
    case 'captain.workingDirectory':
      return requireDirectory(toAbsolutePath(places, text));
    case 'workstation.roots':
      return splitPaths(text).map((path) => requireDirectory(toAbsolutePath(places, path)));
    case 'herdr.bin': {
      const path = toAbsolutePath(places, text);
      if (isExecutable(path)) return path;
      throw new ClankieError('invalid_input', `${path} is not a program.`);
    }
    default:
      return text;
  }
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** A path may hold spaces, so only commas divide. One that holds a comma needs JSON. */
function splitPaths(text: string): string[] {
  if (!text.trimStart().startsWith('[')) return text.split(',').flatMap((path) => path.trim() || []);
  const list = parseJson(text);
  if (Array.isArray(list) && list.every((path) => typeof path === 'string')) return list;
  throw new ClankieError('invalid_input', 'Give the paths with commas between them, or as a JSON list of strings.');
}
