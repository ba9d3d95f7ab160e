// Control characters but tab and newline, and the marks that reorder or split a line unseen.
const UNSAFE = /(?![\t\n])[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Makes somebody else's text harmless in a terminal: what would act as a command becomes a visible escape. */
export function escapeControls(text: string): string {
  return text
    .toWellFormed()
    .replaceAll('\r\n', '\n')
    .replace(UNSAFE, (character) => {
      const code = character.charCodeAt(0);
      return code < 0x100 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u${code.toString(16)}`;
    });
}

export function oneLine(text: string, most = Number.POSITIVE_INFINITY): string {
  return clip(escapeControls(text.replace(/\s+/g, ' ').trim()), most);
}

/** Keeps the start, in at most `most` UTF-16 units, and never half a character. */
export function clip(text: string, most: number): string {
  return text.length <= most ? text : `${text.slice(0, most - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Keeps the end, likewise. */
export function clipStart(text: string, most: number): string {
  return text.length <= most ? text : `…${text.slice(text.length - most + 1).replace(/^[\udc00-\udfff]/, '')}`;
}

/** JSON that is safe to print: JSON.stringify alone lets DEL and the C1 controls through. */
export function toJson(value: unknown): string {
  return JSON.stringify(value).replace(UNSAFE, escapeForJson);
}

/** JSON for a prompt: nothing inside can close the tag that surrounds it. */
export function toPromptJson(value: unknown): string {
  return toJson(value).replaceAll('<', escapeForJson);
}

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** A length of time, in its largest unit. Under a minute it does not count, so that text which holds it stays the same. */
export function describeDuration(seconds: number): string {
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return minutes < 1 ? 'under a minute' : `${minutes} min`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} days`;
}

/** An agent's name for people. Another machine may have one of the same name, so there it says which. */
export function nameWithMachine(name: string | null, ref: string): string {
  const machine = /^ssh\/([^/]+)\//.exec(ref)?.[1];
  return name && machine ? `${name} on ${machine}` : (name ?? ref);
}

export const shellQuote = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

const escapeForJson = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
