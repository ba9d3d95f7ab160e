import { existsSync } from 'node:fs';
import * as z from 'zod';
import { booleanColumn } from '../core/columns.ts';
import { ClankieError } from '../core/errors.ts';
import type { Journal } from '../core/journal.ts';
import { limits } from '../core/limits.ts';
import { openDatabase } from '../core/sqlite.ts';
import type { Store } from '../core/store.ts';
import { oneLine } from '../core/text.ts';
import { Topic } from '../core/topic.ts';
import type { SavedMachine } from '../herdr/cli.ts';
import { sshTargetSchema } from '../hosts/ssh/command.ts';
import { settingDefinitions } from '../settings/schema.ts';

export const LOCAL = 'local';
const LABEL_CHARACTERS = 64;
const LISTED = 'SELECT id, label, target, session, origin FROM machines WHERE is_listed ORDER BY rowid';

export const destinationSchema = z.object({
  target: sshTargetSchema,
  session: settingDefinitions['herdr.session'].schema,
});

export const labelSchema = z
  .string()
  .max(LABEL_CHARACTERS)
  .regex(/^[\p{L}\p{N}]([\p{L}\p{M}\p{N} ._-]*[\p{L}\p{M}\p{N}])?$/u, 'a label has letters, digits, spaces and . _ -')
  .refine((label) => label.toLowerCase() !== LOCAL, `"${LOCAL}" is this computer`);

/**
 * One herdr session on a computer that SSH reaches. `id` is made of `a-z`, `0-9` and `-`, is never `local`, and once
 * reached always means this target and session. A label need not be unique, and can be reused.
 */
export const profileSchema = z.object({
  id: z.string(),
  label: z.string(),
  target: z.string(),
  session: z.string(),
  origin: z.enum(['clankie', 'herdr']),
});

export type MachineProfile = z.infer<typeof profileSchema>;

const profileRow = profileSchema.extend({ is_listed: booleanColumn });

type NewProfile = Omit<MachineProfile, 'id'>;

/** The stored profiles. A machine that was ever reached keeps its row, so that refs to it keep their meaning. */
export class Profiles {
  readonly changed = new Topic();
  readonly #store: Store;
  readonly #journal: Journal;

  constructor(store: Store, journal: Journal) {
    this.#store = store;
    this.#journal = journal;
  }

  list(): MachineProfile[] {
    return this.#store.rows(profileSchema, LISTED);
  }

  /** Adding an existing profile changes nothing. */
  add(label: string, target: string, session: string): MachineProfile {
    const existing = this.list().find((each) => each.label === label || each.id === label);
    if (!existing) return this.#upsert({ label, target, session, origin: 'clankie' }, label);
    if (isSameDestination(existing, { target, session })) return existing;
    const message = `"${label}" is session "${existing.session}" on ${existing.target} already.`;
    throw new ClankieError('invalid_input', message, { hint: 'Choose another label, or remove that machine first.' });
  }

  markReached({ id }: MachineProfile): void {
    this.#store.run('UPDATE machines SET was_reached = 1 WHERE id = ? AND NOT was_reached', id);
  }

  remove(profile: MachineProfile): MachineProfile {
    // No ref can hold the id of a mistyped target, so the corrected one may have it.
    this.#store.run('DELETE FROM machines WHERE id = ? AND NOT was_reached', profile.id);
    this.#store.run('UPDATE machines SET is_listed = 0 WHERE id = ?', profile.id);
    this.#record('machine.removed', profile);
    return profile;
  }

  /**
   * Replaces the profiles that came from herdr with `saved`, and returns how many did not fit the limit. A machine
   * whose target or session was edited in herdr counts as new.
   */
  syncFromHerdr(saved: SavedMachine[]): number {
    return this.#store.transaction(() => {
      const before = this.list().filter(({ origin }) => origin === 'herdr');
      const kept = saved.map((machine) => this.#find(toNewProfile(machine), machine.id)?.id);
      for (const profile of before) if (!kept.includes(profile.id)) this.remove(profile);
      let room = limits.machines - this.list().length;
      const fitting = saved.filter((_, at) => before.some(({ id }) => id === kept[at]) || room-- > 0);
      for (const machine of fitting) this.#upsert(toNewProfile(machine), machine.id);
      return saved.length - fitting.length;
    });
  }

  #find({ origin, target, session }: NewProfile, knownAs: string) {
    const sql = 'SELECT * FROM machines WHERE origin = ? AND known_as = ? AND target = ? AND session = ?';
    return this.#store.row(profileRow, sql, origin, knownAs, target, session);
  }

  #upsert(wanted: NewProfile, knownAs: string): MachineProfile {
    const { label, target, session, origin } = wanted;
    const known = this.#find(wanted, knownAs);
    const profile = { id: known?.id ?? this.#makeId(label), ...wanted };
    if (known?.is_listed && known.label === label) return profile;
    if (!known?.is_listed && this.list().length >= limits.machines)
      throw new ClankieError('limit_exceeded', `There are ${limits.machines} machines already.`);
    const sql =
      'INSERT INTO machines VALUES (?, ?, ?, ?, ?, ?, 1, 0) ON CONFLICT (id) DO UPDATE SET label = excluded.label, is_listed = 1';
    this.#store.run(sql, profile.id, label, target, session, origin, knownAs);
    this.#record(known?.is_listed ? 'machine.renamed' : 'machine.added', profile);
    return profile;
  }

  #makeId(label: string): string {
    const words = label.toLowerCase().match(/[a-z\d]+/g);
    const stem = words?.join('-').slice(0, 32) ?? 'machine';
    // An id is looked up before a label, so it must not take the name of another machine either.
    const sql = 'SELECT 1 FROM machines WHERE id = ? OR (is_listed AND label = ?)';
    for (let count = 1; ; count++) {
      const id = count === 1 ? stem : `${stem}-${count}`;
      if (id !== LOCAL && !this.#store.number(sql, id, id)) return id;
    }
  }

  #record(type: 'machine.added' | 'machine.renamed' | 'machine.removed', { id, ...rest }: MachineProfile): void {
    this.#journal.append(type, { machine: id, ...rest });
    this.#store.afterCommit(() => this.changed.publish());
  }
}

type Destination = z.infer<typeof destinationSchema>;

export const isSameDestination = (one: Destination, other: Destination): boolean =>
  one.target === other.target && one.session === other.session;

export const toNewProfile = ({ label, target, session }: SavedMachine): NewProfile => ({
  label: oneLine(label, LABEL_CHARACTERS) || target,
  target,
  session,
  origin: 'herdr',
});

/** The profiles in a store, without writing to it. */
export function readProfiles(path: string): MachineProfile[] {
  if (!existsSync(path)) return [];
  const database = openDatabase(path, { readOnly: true, timeout: 5000 });
  try {
    const hasTable = database.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'machines'").get();
    return hasTable ? profileSchema.array().parse(database.prepare(LISTED).all()) : [];
  } finally {
    database.close();
  }
}
