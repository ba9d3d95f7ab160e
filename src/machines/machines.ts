import { setMaxListeners } from 'node:events';
import { ClankieError } from '../core/errors.ts';
import { oneLine } from '../core/text.ts';
import { Topic } from '../core/topic.ts';
import { makeSocketFolder } from '../hosts/ssh/command.ts';
import { Machine } from './machine.ts';
import { isSameDestination, type MachineProfile } from './profiles.ts';

/** Holds a `Machine` for each profile, whether or not it can be reached. */
export class Machines {
  /** Fires when a machine is added or removed. */
  readonly changed = new Topic();
  readonly #entries = new Map<string, { machine: Machine; controller: AbortController }>();
  readonly #wantedFolder: string;
  readonly #onNew: (machine: Machine) => void;
  #folder: string | undefined;

  constructor(folder: string, onNew: (machine: Machine) => void) {
    this.#wantedFolder = folder;
    this.#onNew = onNew;
  }

  list(): Machine[] {
    return [...this.#entries.values()].map(({ machine }) => machine);
  }

  /** The machine with this id, or else those with this label. */
  findAll(name: string): Machine[] {
    const byId = this.#entries.get(name)?.machine;
    return byId ? [byId] : this.list().filter(({ profile }) => profile.label === name);
  }

  find(name: string): Machine {
    const found = this.findAll(name);
    const shown = oneLine(name, 100);
    if (!found[0]) throw new ClankieError('machine_not_found', `No machine is "${shown}".`);
    if (!found[1]) return found[0];
    const candidates = found.map(({ profile }) => profile.id);
    const hint = 'Use one of the ids.';
    throw new ClankieError('ambiguous_target', `"${shown}" could be ${candidates.join(' or ')}.`, { candidates, hint });
  }

  sync(profiles: MachineProfile[]): void {
    for (const [id, { machine, controller }] of this.#entries) {
      // The id of a machine that was never reached can pass to another in the same change.
      if (profiles.some((each) => each.id === id && isSameDestination(each, machine.profile))) continue;
      this.#entries.delete(id);
      controller.abort();
    }
    for (const profile of profiles) {
      const known = this.#entries.get(profile.id);
      if (known) known.machine.profile = profile;
      else this.#add(profile);
    }
    this.changed.publish();
  }

  /** Ends every connection. The machines stay listed, so that a stop is not taken for their removal. */
  close(): void {
    for (const { controller } of this.#entries.values()) controller.abort();
  }

  #add(profile: MachineProfile): void {
    this.#folder ??= makeSocketFolder(this.#wantedFolder);
    const controller = new AbortController();
    setMaxListeners(0, controller.signal);
    const machine = new Machine(profile, this.#folder, controller.signal);
    this.#entries.set(profile.id, { machine, controller });
    this.#onNew(machine);
  }
}
