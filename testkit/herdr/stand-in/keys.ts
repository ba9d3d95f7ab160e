import { refuse } from './errors.ts';
import type { Screen } from './screen.ts';

const ARROWS = new Map(Object.entries({ up: 'A', down: 'B', right: 'C', left: 'D' }));
const NAMED = new Map(
  Object.entries({
    enter: '\r',
    return: '\r',
    esc: '\x1b',
    escape: '\x1b',
    tab: '\t',
    'shift+tab': '\x1b[Z',
    backspace: '\x7f',
    bs: '\x7f',
    space: ' ',
    plus: '+',
    minus: '-',
    'c-c': '\x03',
  }),
);

/** The bytes for a list of key names. One unknown name refuses them all. */
export const encodeKeys = (keys: string[], screen: Screen) =>
  keys.map((key) => encode(key.trim(), screen) ?? refuse('invalid_key', `unsupported key ${key}`)).join('');

function encode(key: string, screen: Screen): string | undefined {
  const name = key.toLowerCase();
  if ([...key].length === 1) return key;
  if (ARROWS.has(name)) return `\x1b${screen.modes.applicationCursorKeysMode ? 'O' : '['}${ARROWS.get(name)}`;
  if (/^ctrl\+[a-z]$/.test(name)) return String.fromCharCode(name.charCodeAt(5) - 96);
  if (/^shift\+[a-z]$/.test(name)) return name.slice(-1).toUpperCase();
  if (name.startsWith('alt+')) return encode(key.slice(4), screen)?.replace(/^/, '\x1b');
  return NAMED.get(name);
}
