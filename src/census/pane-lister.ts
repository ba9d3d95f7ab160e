import { codeOf } from '../core/errors.ts';
import { Topic } from '../core/topic.ts';
import { sleep } from '../core/waiting.ts';
import type { Herdr, Pane } from '../herdr/client.ts';

const LABELS_EVERY_MS = 60_000;

/** Lists a herdr's agents and their workspaces' labels, and says when to list them again. */
export class PaneLister {
  /** Fires when herdr's events suggest a change. */
  readonly hinted = new Topic();
  labels = new Map<string, string>();
  readonly #herdr: Herdr;
  #labelsDueAt = 0;

  constructor(herdr: Herdr) {
    this.#herdr = herdr;
  }

  async listPanes(isAfterOutage: boolean): Promise<Pane[]> {
    const panes = await this.#herdr.listAgents();
    const isUnlabelled = ({ workspaceId }: Pane) => workspaceId !== null && !this.labels.has(workspaceId);
    if (isAfterOutage || performance.now() >= this.#labelsDueAt || panes.some(isUnlabelled)) {
      this.#labelsDueAt = performance.now() + LABELS_EVERY_MS;
      // Labels are optional. The blanks keep a herdr that cannot give them from being asked at every poll.
      const blanks = panes.flatMap(({ workspaceId }) => (workspaceId === null ? [] : [[workspaceId, ''] as const]));
      this.labels = new Map([...blanks, ...(await this.#herdr.listWorkspaceLabels().catch(() => this.labels))]);
    }
    return panes;
  }

  async followHints(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      let pauseMs = 1000;
      try {
        for await (const hint of this.#herdr.watchChanges(signal)) {
          if (hint === 'workspaces') this.#labelsDueAt = 0;
          this.hinted.publish();
        }
      } catch (error) {
        if (codeOf(error) === 'herdr_unsupported') pauseMs = LABELS_EVERY_MS;
      }
      // The end of a subscription is a hint too: herdr may have stopped, or dropped events.
      this.hinted.publish();
      await sleep(pauseMs, signal);
    }
  }
}
