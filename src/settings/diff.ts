import { type Failure, toClankieError } from '../core/errors.ts';
import { readSettings } from './read.ts';
import { changedKeys, type SettingKey, type Settings } from './schema.ts';

type SettingsDiff = { saved: Settings; changed: SettingKey[]; error: Failure | null };

export function diffSettings(path: string, running: Settings): SettingsDiff {
  try {
    const saved = readSettings(path);
    return { saved, changed: changedKeys(running, saved), error: null };
  } catch (error) {
    return { saved: running, changed: [], error: toClankieError(error).toJSON() };
  }
}
