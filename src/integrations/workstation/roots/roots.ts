import { existsSync } from 'node:fs';
import { limits } from '../../../core/limits.ts';
import { type Layout, workspaceOf } from '../../../herdr/layout.ts';
import type { LayoutCache } from './layout-cache.ts';
import { findProject, followLinks, isWithin } from './paths.ts';

export type Root = { root: string; source: 'pane' | 'task' | 'settings'; workspace_ids: string[] };

type Parts = { layout: LayoutCache; home: string; configured(): string[]; taskWorktrees(): string[] };
type Located = { real: string; project: string | undefined };

const KEPT_MS = limits.rootsSeconds * 1000;

/** The folders that the tools may reach. herdr and the disk are asked only when somebody wants to know. */
export class Roots {
  readonly #parts: Parts;
  readonly #located = new Map<string, Located | undefined>();
  #forgotAt = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** The root that holds a path which has no links in it. A miss is never answered from memory. */
  async find(real: string): Promise<string | undefined> {
    const { layout } = this.#parts;
    const among = (seen?: Layout) => this.#gather(seen).find(({ root }) => isWithin(root, real))?.root;
    return among(layout.seenWithin(KEPT_MS)) ?? among(await layout.refresh());
  }

  /** As fresh as the layout is. While herdr is away, no pane's project is in reach. */
  async list(): Promise<Root[]> {
    const { reason, ...seen } = await this.#parts.layout.get();
    return this.#gather(reason ? undefined : seen);
  }

  /** Where a workspace's panes are now: in a project, or in a folder that is managed for another reason. */
  async listProjects(workspaceId: string): Promise<string[]> {
    const seen = await this.#parts.layout.refresh();
    const standing = this.#gather();
    const places = this.#locatePanes(seen)
      .filter((pane) => pane.workspaceId === workspaceId)
      .flatMap(({ real, project }) => project ?? (standing.some(({ root }) => isWithin(root, real)) ? real : []));
    return [...new Set(places)];
  }

  /** Undefined for a folder that has gone or cannot be looked into. */
  locate(folder: string): Located | undefined {
    if (this.#forgotAt < Math.max(this.#parts.layout.freshFrom, performance.now() - KEPT_MS)) {
      this.#located.clear();
      this.#forgotAt = performance.now();
    }
    if (this.#located.has(folder)) return this.#located.get(folder);
    let located: Located | undefined;
    try {
      const real = followLinks(folder);
      if (folder.startsWith('/') && existsSync(real)) located = { real, project: findProject(real, this.#parts.home) };
    } catch {
      // One pane in a forbidden folder must not hide the other roots.
    }
    this.#located.set(folder, located);
    return located;
  }

  /** A pane is where its shell is, and where the program in its foreground is. */
  #locatePanes({ panes }: Layout): (Located & { workspaceId: string })[] {
    return panes.flatMap(({ pane_id, workspace_id, cwd, foreground_cwd }) =>
      [cwd, foreground_cwd].flatMap((folder) => {
        const located = folder && this.locate(folder);
        return located ? { ...located, workspaceId: workspace_id ?? workspaceOf(pane_id) } : [];
      }),
    );
  }

  #gather(seen?: Layout): Root[] {
    const roots = new Map<string, Root>();
    const add = (root: string | undefined, source: Root['source'], workspaceId?: string) => {
      if (!root) return;
      const entry = roots.get(root) ?? { root, source, workspace_ids: [] };
      if (workspaceId && !entry.workspace_ids.includes(workspaceId)) entry.workspace_ids.push(workspaceId);
      roots.set(root, entry);
    };
    for (const folder of this.#parts.taskWorktrees()) add(this.locate(folder)?.real, 'task');
    for (const folder of this.#parts.configured()) add(this.locate(folder)?.real, 'settings');
    for (const { project, workspaceId } of seen ? this.#locatePanes(seen) : []) add(project, 'pane', workspaceId);
    return [...roots.values()];
  }
}
