// Control characters but tab and newline, and the marks that reorder or split a line unseen.
const UNSAFE = /(?![\t\n])[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Makes untrusted text safe for a terminal: each control character becomes a visible escape. */
export function escapeControls(text: string): string {
  const wellFormed = text.toWellFormed().replaceAll('\r\n', '\n');
  return wellFormed.replace(UNSAFE, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x100 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u${code.toString(16)}`;
  });
}

export function oneLine(text: string, max = Number.POSITIVE_INFINITY): string {
  return clip(escapeControls(text.replace(/\s+/g, ' ').trim()), max);
}

/** Keeps the start, in at most `max` UTF-16 units, and never splits a surrogate pair. */
export function clip(text: string, max: number): string {
  return text.length <= max ? text : `${text.slice(0, max - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Like `clip`, but keeps the end. */
export function clipStart(text: string, max: number): string {
  return text.length <= max ? text : `…${text.slice(text.length - max + 1).replace(/^[\udc00-\udfff]/, '')}`;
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

/** A duration in its largest unit. Seconds are left out, so that a text which holds it seldom changes. */
export function describeDuration(seconds: number): string {
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return minutes < 1 ? 'under a minute' : `${minutes} min`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} days`;
}

/** An agent's name, with its machine if it is remote, since names can repeat across machines. */
export function nameWithMachine(name: string | null, ref: string): string {
  const machine = /^ssh\/([^/]+)\//.exec(ref)?.[1];
  return name && machine ? `${name} on ${machine}` : (name ?? ref);
}

export const shellQuote = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

const escapeForJson = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
