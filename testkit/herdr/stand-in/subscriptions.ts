import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from './errors.ts';
import { type EventFields, type ServerEvent, STATUSES } from './model.ts';
import { eventsAfter, findPane, state } from './state.ts';
import { statusView } from './views.ts';
import { type Client, check, method, NO_REPLY } from './wire.ts';

export const PASS_INTERVAL_MS = 100;

const STATUS_CHANGED = 'pane.agent_status_changed';
const GLOBAL_TYPES = Object.entries({
  workspace: 'created updated metadata_updated renamed moved reordered closed focused',
  worktree: 'created opened removed',
  tab: 'created closed focused renamed moved',
  pane: 'created closed updated focused moved exited agent_detected',
  layout: 'updated',
}).flatMap(([noun, verbs]) => verbs.split(' ').map((verb) => `${noun}.${verb}`));

export const subscriptionMethods = {
  'events.subscribe': method({ subscriptions: 'array' }, subscribe),
};

/** Each entry yields at most one event a pass, so order holds only within an entry. */
async function subscribe({ subscriptions }: { subscriptions: unknown[] }, client: Client) {
  const entries = subscriptions.map((entry) => {
    const { type } = check(entry, { type: [...GLOBAL_TYPES, STATUS_CHANGED] });
    return type === STATUS_CHANGED ? check(entry, { pane_id: 'string', 'agent_status?': STATUSES }) : type;
  });
  const feeds = entries.map((entry, index) =>
    typeof entry === 'string' ? globalFeed(entry) : statusFeed(entry, `${client.id}:sub:${index}:probe`),
  );
  client.send({ id: client.id, result: { type: 'subscription_started' } });
  while (!client.hasLeft) {
    for (const line of feeds.map((next) => next())) if (line) client.send(line);
    await sleep(PASS_INTERVAL_MS);
  }
  return NO_REPLY;
}

/** Starts at the oldest event in the ring, with nothing to mark old from new. */
function globalFeed(dottedType: string) {
  const type = dottedType.replace('.', '_');
  const next = reader(0, (event) => event.type === type);
  return () => {
    const fields = next();
    return fields && { data: { ...fields, type }, event: type };
  };
}

/** Reads the ring, and samples too, because `done` turning `idle` leaves no event. */
function statusFeed({ pane_id, agent_status }: { pane_id: string; agent_status?: string }, probeId: string) {
  const pane = probe(pane_id, probeId);
  const { id } = pane;
  const next = reader(
    state.lastEvent,
    ({ type, fields }) => type === 'pane_agent_status_changed' && fields.pane_id === id,
  );
  const summary = (view: EventFields) => JSON.stringify([view.agent_status, view.title, view.display_agent]);
  let last = agent_status ? undefined : summary(statusView(pane));
  return () => {
    const recorded = next();
    const data = recorded ?? (pane.isClosed ? undefined : statusView(pane));
    if (!data || (!recorded && summary(data) === last)) return undefined;
    last = summary(data);
    return agent_status && data.agent_status !== agent_status ? undefined : { data, event: STATUS_CHANGED };
  };
}

function probe(paneId: string, probeId: string) {
  try {
    return findPane(paneId);
  } catch (error) {
    const { code, message } = error as ApiError;
    throw new ApiError(code, message, probeId);
  }
}

function reader(start: number, matches: (event: ServerEvent) => boolean) {
  let cursor = start;
  return () => {
    const event = eventsAfter(cursor).find(matches);
    cursor = event?.number ?? state.lastEvent;
    return event?.fields;
  };
}
