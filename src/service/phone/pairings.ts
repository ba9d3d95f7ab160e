import { randomInt } from 'node:crypto';
import type { Grant } from '../../core/callers.ts';
import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';

// Crockford's base 32, which leaves out the letters that are misread.
const ALPHABET = '0123456789ABCDEFGHJKMNPQRSTVWXYZ';

export type PairingOffer = { name: string; grants: Grant[] };

/** The codes that are open. They are never stored, so a restart voids them. */
export class Pairings {
  readonly #open = new Map<string, PairingOffer & { expiresAt: number }>();
  #wrongTries = 0;

  open(offer: PairingOffer): { code: string; expiresAt: number } {
    this.#dropExpired();
    if (this.#open.size >= limits.clients)
      throw new ClankieError('limit_exceeded', `${limits.clients} codes are open.`);
    if (this.#open.size === 0) this.#wrongTries = 0;
    const code = Array.from({ length: 8 }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');
    const expiresAt = Date.now() + limits.pairingSeconds * 1000;
    this.#open.set(code, { ...offer, expiresAt });
    return { code: `${code.slice(0, 4)}-${code.slice(4)}`, expiresAt };
  }

  /** Every refusal reads the same, so that a stranger cannot tell whether a code is open. */
  redeem(typed: string): PairingOffer {
    this.#dropExpired();
    const code = typed.toUpperCase().replace(/[\s-]/g, '').replaceAll('O', '0').replace(/[IL]/g, '1');
    const offer = this.#open.get(code);
    this.#open.delete(code);
    if (offer) return offer;
    if (++this.#wrongTries >= limits.pairingTries) this.#open.clear();
    throw new ClankieError('pairing_failed', 'That code is wrong, has been used or has run out.');
  }

  #dropExpired(): void {
    for (const [code, { expiresAt }] of this.#open) if (Date.now() >= expiresAt) this.#open.delete(code);
  }
}
