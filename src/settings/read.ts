import { getNodeValue, type Node } from 'jsonc-parser';
import type { ZodError } from 'zod';
import { type ClankieError, toClankieError } from '../core/errors.ts';
import { oneLine } from '../core/text.ts';
import { readDocument, type SettingsDocument } from './document.ts';
import type { SettingKey, Settings } from './schema.ts';
import { changedKeys, defaults, isSettingKey, KEY_NAMES, settingDefinitions } from './schema.ts';

/** `settings` holds the default in place of each value that `problems` names. */
export type ParsedSettings = { settings: Settings; unknownKeys: string[]; problems: ClankieError[] };

const SECTIONS = new Set(KEY_NAMES.map((name) => name.replace(/\..*/, '')));
const normalise = (name: string) => name.toLowerCase().replace(/[\s_-]/g, '');
const BY_NORMAL_NAME = new Map([...SECTIONS, ...KEY_NAMES].map((name) => [normalise(name), name]));

/** Gives the settings, or throws the first thing that is wrong with them. */
export function readSettings(path: string): Settings {
  const { settings, problems } = parseSettings(readDocument(path));
  if (problems[0]) throw problems[0];
  return settings;
}

/** Throws if the file is ambiguous. A wrong value is only listed in `problems`, so that a writer can correct it. */
export function parseSettings(document: SettingsDocument): ParsedSettings {
  const settings: Record<string, unknown> = { ...defaults };
  const unknownKeys: string[] = [];
  const problems: ClankieError[] = [];

  const visit = (object: Node, prefix: string) => {
    const seen = new Set<string>();
    for (const property of object.children ?? []) {
      const [{ value: label, offset }, node] = property.children as [Node, Node];
      const name = `${prefix}${label}`;
      const known = BY_NORMAL_NAME.get(normalise(name));
      if (!known) {
        unknownKeys.push(name);
        continue;
      }
      if (seen.has(name)) throw document.errorAt(offset, `"${name}" is given twice`);
      seen.add(name);
      if (label.includes('.')) {
        const [section, field] = known.split('.');
        throw document.errorAt(offset, `write "${name}" as "${section}": { "${field}": … }`);
      }
      if (known !== name) throw document.errorAt(offset, `"${name}" should be spelt "${known}"`);
      if (!isSettingKey(name)) {
        if (node.type !== 'object') throw document.errorAt(offset, `"${name}" must be an object, in { }`);
        visit(node, `${name}.`);
      } else if (node.type !== 'null' || settingDefinitions[name].fallback !== undefined) {
        refuseRepeats(document, node);
        const parsed = settingDefinitions[name].schema.safeParse(getNodeValue(node));
        if (parsed.success) settings[name] = parsed.data;
        else problems.push(document.errorAt(offset, describeMismatch(name, getNodeValue(node), parsed.error)));
      }
    }
  };
  if (document.root) visit(document.root, '');
  return { settings: settings as Settings, unknownKeys, problems };
}

// The parser would silently keep the last duplicate.
function refuseRepeats(document: SettingsDocument, node: Node): void {
  const seen = new Set<string>();
  for (const { children: [label, value] = [] } of node.type === 'object' ? (node.children ?? []) : []) {
    if (!label || !value) continue;
    if (seen.has(label.value)) throw document.errorAt(label.offset, `"${oneLine(label.value, 80)}" is given twice`);
    seen.add(label.value);
    refuseRepeats(document, value);
  }
}

export function describeMismatch(name: keyof Settings, value: unknown, { issues: [issue] }: ZodError): string {
  const expected = `${name} must be ${settingDefinitions[name].expects}`;
  // Name the place, since a large value would be cut off before it.
  const place = [...(issue?.path ?? []), ...(issue?.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [])];
  const steps = place.map((at) => (typeof at === 'number' ? `item ${at + 1}` : `"${oneLine(String(at), 200)}"`));
  if (steps.length > 0) return `${expected}. The fault is at ${steps.join(' > ')}`;
  // An address may be wrong because it holds a password, which must not reach a log.
  return name === 'captain.baseUrl' ? expected : `${expected}, not ${oneLine(JSON.stringify(value), 80)}`;
}

export function diffSettings(path: string, running: Settings) {
  try {
    const saved = readSettings(path);
    return { saved, changed: changedKeys(running, saved), error: null };
  } catch (error) {
    return { saved: running, changed: [] as SettingKey[], error: toClankieError(error).toJSON() };
  }
}
