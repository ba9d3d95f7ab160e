import * as z from 'zod';
import { jsonColumn } from '../core/columns.ts';
import type { Journal } from '../core/journal.ts';
import type { Store } from '../core/store.ts';
import { type Agent, agentSchema, byUrgency, type FleetChange } from './fleet.ts';
import { LOCAL, type SessionAddress } from './refs.ts';

/** When a remote machine was last reached, and by how many milliseconds its clock is ahead of this one. */
const contactSchema = z.object({ seen_at: z.string().nullable(), offset: z.number() });

// Rows from before there were remote machines lack these two fields.
const agentColumn = jsonColumn(
  agentSchema.extend({ machine: z.string().default(LOCAL), stale: z.boolean().default(false) }),
);

type Contact = z.infer<typeof contactSchema>;

/** Stores one machine's agents as last seen, so that a restart journals only what changed meanwhile. */
export class FleetStore {
  readonly #store: Store;
  readonly #journal: Journal;
  readonly #machine: string;
  readonly #session: string;

  constructor(store: Store, journal: Journal, { machine = LOCAL, session }: SessionAddress) {
    this.#store = store;
    this.#journal = journal;
    this.#machine = machine;
    this.#session = session;
  }

  /** The remote machines that have stored rows. */
  static listMachines(store: Store): string[] {
    const sql =
      'SELECT machine FROM agents WHERE machine != ?1 UNION SELECT machine FROM sightings WHERE machine != ?1';
    return store.column(z.string(), sql, LOCAL);
  }

  load(): Agent[] {
    this.#store.run('DELETE FROM agents WHERE machine = ? AND session != ?', this.#machine, this.#session);
    return this.#listAgents().sort(byUrgency);
  }

  save(changes: FleetChange[], reason?: string): void {
    if (changes.length === 0) return;
    this.#store.transaction(() => {
      for (const { type, agent, previous } of changes) {
        const { terminal_id, ref, name, kind, status } = agent;
        const row = [terminal_id, this.#session, JSON.stringify(agent), this.#machine];
        if (type === 'agent.left') this.#store.run('DELETE FROM agents WHERE id = ?', terminal_id);
        else this.#store.run('REPLACE INTO agents VALUES (?, ?, ?, ?)', ...row);
        this.#journal.append(type, { ref, name, kind, status, previous, reason });
      }
    });
  }

  journalReachability(reason: string | undefined): void {
    const [subject, machine] = this.#machine === LOCAL ? (['herdr'] as const) : (['machine', this.#machine] as const);
    this.#journal.append(`${subject}.${reason ? 'lost' : 'reached'}`, { machine, session: this.#session, reason });
  }

  loadContact(): Contact {
    const sql = 'SELECT seen_at, offset FROM sightings WHERE machine = ?';
    return this.#store.row(contactSchema, sql, this.#machine) ?? { seen_at: null, offset: 0 };
  }

  saveContact(change: Partial<Contact>): void {
    const { seen_at, offset } = { ...this.loadContact(), ...change };
    this.#store.run('REPLACE INTO sightings VALUES (?, ?, ?)', this.#machine, seen_at, offset);
  }

  /** Call when the machine is removed. Its agents leave the fleet, though they may still run. */
  forget(): void {
    this.#store.transaction(() => {
      const changes = this.#listAgents().map((agent): FleetChange => ({ type: 'agent.left', agent }));
      this.save(changes, 'machine_removed');
      this.#store.run('DELETE FROM sightings WHERE machine = ?', this.#machine);
    });
  }

  #listAgents(): Agent[] {
    const sql = 'SELECT data FROM agents WHERE machine = ? ORDER BY rowid';
    return this.#store.column(agentColumn, sql, this.#machine);
  }
}
