import { alertOperations } from '../integrations/alerts/operations.ts';
import { chatOperations, tabOperations } from '../integrations/browser/operations.ts';
import { edgeOperations } from '../integrations/edge/operations.ts';
import { inboxOperations } from '../integrations/inbox/operations.ts';
import type { Mcp } from '../integrations/mcp/assemble.ts';
import { herdrOperations } from '../integrations/mcp/operations.ts';
import type { Uses } from '../integrations/shared/context.ts';
import { withHandlers } from '../integrations/shared/definitions.ts';
import { workstationOperations } from '../integrations/workstation/operations.ts';

type Integration = { handlers: object; run?(): Promise<void>; prune?(before: string): void };

export type Integrations = Awaited<ReturnType<typeof assembleIntegrations>>;

const ALERT_CAUSES = ['decision.opened', 'task.news', 'wakes.answered', 'alert'] as const;

/** Lists every integration's operations. Its code is loaded at first use, or now if the store holds work for it. */
export async function assembleIntegrations(services: Uses) {
  const { store, journal, flags, secrets } = services;
  const loaded = new Map<unknown, Integration>();
  const running: unknown[] = [];
  let hasStarted = false;
  const runTool: Mcp['runTool'] = async (...call) => (await mcp()).runTool(...call);

  function lazy<T extends Integration>(load: () => Promise<{ assemble(all: Uses & Pick<Mcp, 'runTool'>): T }>) {
    let loading: Promise<T> | undefined;
    const get = (): Promise<T> =>
      (loading ??= load().then(({ assemble }) => {
        const integration = assemble({ ...services, runTool });
        loaded.set(get, integration);
        if (hasStarted) running.push(integration.run?.());
        return integration;
      }));
    return get;
  }
  const workstation = lazy(() => import('../integrations/workstation/assemble.ts'));
  const mcp = lazy(() => import('../integrations/mcp/assemble.ts'));
  const browser = lazy(() => import('../integrations/browser/assemble.ts'));
  const alerts = lazy(() => import('../integrations/alerts/assemble.ts'));
  const inbox = lazy(() => import('../integrations/inbox/assemble.ts'));
  const edge = lazy(() => import('../integrations/edge/assemble.ts'));

  const hasRows = (...tables: string[]) => tables.some((table) => store.number(`SELECT 1 FROM ${table} LIMIT 1`));
  if (hasRows('jobs', 'file_swaps', 'file_marks')) await workstation();
  if (hasRows('browser_chats')) await browser();
  if (hasRows('inbox')) await inbox();
  if (hasRows('alerts', 'push_subscriptions') || secrets.has('webhook')) await alerts();

  // The CLI saves a webhook without telling the service. The first cause after that commits before alerts can load, so
  // its cursor is stored with it, and alerts catch up from there.
  for (const type of ALERT_CAUSES) {
    journal.onAppend(type, () => {
      if (loaded.has(alerts) || !secrets.has('webhook')) return;
      // The event need not be the newest, nor the first seen here: an earlier handler may have appended another.
      const cursor = store.number('SELECT max(cursor) FROM journal WHERE type = ?', type);
      flags.set('alerts_missed_from', String(Math.min(cursor, Number(flags.get('alerts_missed_from')) || cursor)));
      void alerts();
    });
  }

  return {
    operations: {
      ...withHandlers(workstationOperations, workstation),
      ...withHandlers(herdrOperations, mcp),
      ...withHandlers({ ...chatOperations, ...tabOperations }, browser),
      ...withHandlers(alertOperations, alerts),
      ...withHandlers(inboxOperations, inbox),
      ...withHandlers(edgeOperations, edge),
    },
    mcp,
    inbox,
    edge,
    countUnread: async () => (loaded.has(inbox) ? (await inbox()).countUnread() : 0),
    /** Starts the loops of the integrations that are loaded, and from now on of each as it loads. */
    start(): void {
      hasStarted = true;
      for (const integration of loaded.values()) running.push(integration.run?.());
    },
    /** Resolves when the loops have ended, which they do once the service's signal aborts. */
    finish: () => Promise.all(running),
    prune(before: string): void {
      for (const integration of loaded.values()) integration.prune?.(before);
    },
  };
}
