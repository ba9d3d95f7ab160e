import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { ClankieError } from '../core/errors.ts';
import { makePrivateDirectory, readIfPresent } from '../core/files.ts';
import type { Places } from '../core/places.ts';

const word = z.string().regex(/^[!-~]{1,2000}$/);

const KINDS = {
  webhook: {
    schema: z.object({ url: word.pipe(z.url({ protocol: /^https?$/ })), token: word.optional() }),
    expects: 'an http or https address, and perhaps a token with no spaces',
    mend: 'Run `clankie alerts webhook`.',
  },
  linear: {
    schema: z.object({ secret: word.min(16) }),
    expects: 'a signing secret of 16 characters or more, with no spaces',
    mend: 'Run `clankie inbox setup`.',
  },
  'edge-owner': {
    schema: z.object({
      host: z.enum(['cloudflare', 'workerd']),
      url: word,
      key: word,
      name: word.optional(),
      port: z.int().optional(),
    }),
    expects: "an Edge's address and its owner's key",
    mend: 'Remove the file, and run `clankie edge deploy` or `clankie edge serve` again.',
  },
  'edge-device': {
    schema: z.object({ url: word, device_id: word, secret: word }),
    expects: "an Edge's address and this device's secret",
    mend: 'Run `clankie edge leave`, then `clankie edge enrol`.',
  },
  vapid: {
    schema: z.object({ publicKey: word, privateKey: word }),
    expects: 'a pair of keys',
    mend: 'Remove the file, and turn alerts on again in each page.',
  },
};

export type SecretName = keyof typeof KINDS;
export type StoredSecret<N extends SecretName> = z.infer<(typeof KINDS)[N]['schema']>;

/** What must not be in settings, a file each. They are read at each use, so a change needs no restart. */
export class Secrets {
  readonly #places: Places;

  constructor(places: Places) {
    this.#places = places;
  }

  /** It never throws, since it is asked inside the transactions of other things. */
  has(name: SecretName): boolean {
    return existsSync(this.#pathOf(name));
  }

  /** No error quotes what it found, which may be the secret. */
  read<N extends SecretName>(name: N): StoredSecret<N> | undefined {
    const saved = readIfPresent(this.#pathOf(name));
    if (!saved) return undefined;
    const { schema, expects, mend } = KINDS[name];
    try {
      return schema.parse(JSON.parse(saved.toString())) as StoredSecret<N>;
    } catch {
      throw new ClankieError('file_error', `${this.#pathOf(name)} does not hold ${expects}.`, { hint: mend });
    }
  }

  write<N extends SecretName>(name: N, secret: StoredSecret<N>): void {
    const { schema, expects } = KINDS[name];
    if (!schema.safeParse(secret).success) {
      throw new ClankieError('invalid_input', `Expected ${expects}. Nothing was saved.`);
    }
    makePrivateDirectory(this.#places.state);
    makePrivateDirectory(this.#places.secrets);
    writeFileAtomic.sync(this.#pathOf(name), `${JSON.stringify(secret)}\n`, { mode: 0o600 });
  }

  remove(name: SecretName): void {
    rmSync(this.#pathOf(name), { force: true });
  }

  #pathOf(name: SecretName): string {
    return join(this.#places.secrets, `${name}.json`);
  }
}
