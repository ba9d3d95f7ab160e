// Crockford's alphabet: no letter that reads as another.
const ALPHABET = '0123456789ABCDEFGHJKMNPQRSTVWXYZ';

const random = (bytes: number) => crypto.getRandomValues(new Uint8Array(bytes));

export const newId = (prefix: string, bytes = 8): string => `${prefix}_${random(bytes).toHex()}`;

/** A code for a person to copy, in groups of four. A group is 20 bits. */
export const newCode = (groups: number): string =>
  Array.from({ length: groups }, () => Array.from(random(4), (byte) => ALPHABET[byte % ALPHABET.length]).join('')).join(
    '-',
  );

/** Forgives case, spacing and look-alikes. */
export const normaliseCode = (typed: string): string =>
  typed.toUpperCase().replace(/[\s-]/g, '').replaceAll('O', '0').replace(/[IL]/g, '1');

/** Only hashes are stored and compared, so the time that a comparison takes gives nothing away. */
export const hash = async (secret: string): Promise<string> =>
  new Uint8Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(secret))).toHex();

export const hashBearer = ({ headers }: Request): Promise<string> =>
  hash(/^Bearer +(\S+)$/i.exec(headers.get('authorization') ?? '')?.[1] ?? '');
