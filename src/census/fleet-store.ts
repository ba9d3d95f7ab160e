import type { Journal } from '../core/journal.ts';
import type { Store } from '../core/store.ts';
import { type Agent, byUrgency, type FleetChange } from './fleet.ts';
import { LOCAL, type SessionAddress } from './refs.ts';

/** `offset` is how far the machine's clock is ahead of this one, in milliseconds. */
type Sighting = { seen_at: string | null; offset: number };

/** One machine's agents as last seen, kept so that a restart journals what changed meanwhile and nothing else. */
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

  /** The other machines of which something is kept. */
  static listMachines(store: Store): string[] {
    const sql =
      'SELECT machine FROM agents WHERE machine != ?1 UNION SELECT machine FROM sightings WHERE machine != ?1';
    return store.all<{ machine: string }>(sql, LOCAL).map(({ machine }) => machine);
  }

  load(): Agent[] {
    this.#store.run('DELETE FROM agents WHERE machine = ? AND session != ?', this.#machine, this.#session);
    return this.#listAgents().sort(byUrgency);
  }

  save(facts: FleetChange[], reason?: string): void {
    if (facts.length === 0) return;
    this.#store.transaction(() => {
      for (const { type, agent, previous } of facts) {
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

  loadContact(): Sighting {
    const sql = 'SELECT seen_at, offset FROM sightings WHERE machine = ?';
    return this.#store.get<Sighting>(sql, this.#machine) ?? { seen_at: null, offset: 0 };
  }

  saveContact(news: Partial<Sighting>): void {
    const { seen_at, offset } = { ...this.loadContact(), ...news };
    this.#store.run('REPLACE INTO sightings VALUES (?, ?, ?)', this.#machine, seen_at, offset);
  }

  /** For a machine that has been removed. Its agents leave the fleet, and may well be running still. */
  forget(): void {
    this.#store.transaction(() => {
      const facts = this.#listAgents().map((agent): FleetChange => ({ type: 'agent.left', agent }));
      this.save(facts, 'machine_removed');
      this.#store.run('DELETE FROM sightings WHERE machine = ?', this.#machine);
    });
  }

  #listAgents(): Agent[] {
    const sql = 'SELECT data FROM agents WHERE machine = ? ORDER BY rowid';
    return this.#store
      .all<{ data: string }>(sql, this.#machine)
      .map(({ data }) => ({ stale: false, ...JSON.parse(data) }));
  }
}
