import type { Census } from '../../census/census.ts';
import { ClankieError } from '../../core/errors.ts';
import type { EventType } from '../../core/events.ts';
import { now } from '../../core/ids.ts';
import type { Journal } from '../../core/journal.ts';
import type { Store } from '../../core/store.ts';
import type { BoundChat, Chats } from './chats.ts';
import { isReachable, isSameWorkspace, listWorkspaces, machineOf, type Workspace } from './workspaces.ts';

// After any of these a workspace may have opened a project, or have closed.
const DOUBTS: EventType[] = [
  'task.added',
  'job.started',
  'agent.appeared',
  'agent.left',
  'herdr.reached',
  'machine.reached',
];

type Parts = { store: Store; journal: Journal; census: Census; chats: Chats; home: string };

/** Keeps what each chat knows of its workspace true. It asks herdr only when there is a reason to. */
export class WorkspaceTracker {
  readonly #parts: Parts;
  /** The machines that have been looked at since the last doubt. */
  readonly #known = new Set<string>();

  constructor(parts: Parts) {
    this.#parts = parts;
    for (const type of DOUBTS) parts.journal.onAppend(type, () => this.invalidate());
  }

  invalidate(): void {
    this.#known.clear();
    this.#parts.chats.publishChange();
  }

  async refreshIfStale(machine: string): Promise<void> {
    const { store, census } = this.#parts;
    if (!census.findMachine(machine)) {
      store.transaction(() => {
        for (const chat of this.#listChats(machine)) this.#close(chat);
      });
    } else if (!this.#known.has(machine)) await this.refresh(machine);
  }

  /** The workspaces of every machine that answers. */
  async refreshAll(): Promise<Workspace[]> {
    const skip = (error: unknown) => (error instanceof ClankieError ? [] : Promise.reject(error));
    return (await Promise.all(this.#parts.census.machines.map(({ id }) => this.refresh(id).catch(skip)))).flat();
  }

  async refresh(machine: string): Promise<Workspace[]> {
    const { store, census, chats, home } = this.#parts;
    // A chat that is bound meanwhile may be on a workspace that this look is too early for.
    const asked = this.#listChats(machine).map(({ id }) => id);
    this.#known.add(machine);
    const seen = await listWorkspaces(census.requireMachine(machine), home).catch((error) => {
      this.#known.delete(machine);
      throw error;
    });
    store.transaction(() => {
      for (const chat of this.#listChats(machine)) {
        if (!asked.includes(chat.id) || !isReachable(chat.workspace, census)) continue;
        const found = seen.find(({ ref }) => ref === chat.workspace.ref);
        if (!found || !isSameWorkspace(chat.workspace, found)) {
          this.#close(chat);
          continue;
        }
        // A shell that wanders off must not take with it the project that the chat was bound for.
        const workspace = { ...found, roots: [...new Set([...chat.firstRoots, ...found.roots])] };
        if (JSON.stringify(workspace) !== JSON.stringify(chat.workspace)) chats.update(chat.id, { workspace });
      }
    });
    return seen;
  }

  #listChats(machine: string): BoundChat[] {
    return this.#parts.chats
      .list()
      .filter(({ closedAt, workspace }) => !closedAt && machineOf(workspace.ref) === machine);
  }

  #close(chat: BoundChat): void {
    const { chats } = this.#parts;
    chats.update(chat.id, { closedAt: now() });
    if (chat.automatic) chats.alert(chat, 'will hear no more, since that workspace has closed.');
  }
}
