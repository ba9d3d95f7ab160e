import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from './errors.ts';
import { eventsAfter, findPane, state } from './state.ts';
import { statusView } from './views.ts';
import { check, NO_REPLY } from './wire.ts';

export const PASS_INTERVAL_MS = 100;
export const STATUSES = ['idle', 'working', 'blocked', 'done', 'unknown'];

const STATUS_CHANGED = 'pane.agent_status_changed';
const GLOBAL_TYPES = Object.entries({
  workspace: 'created updated metadata_updated renamed moved reordered closed focused',
  worktree: 'created opened removed',
  tab: 'created closed focused renamed moved',
  pane: 'created closed updated focused moved exited agent_detected',
  layout: 'updated',
}).flatMap(([noun, verbs]) => verbs.split(' ').map((verb) => `${noun}.${verb}`));

export const subscriptionMethods = {
  'events.subscribe': { params: { subscriptions: 'array' }, run: subscribe },
};

/** Each entry yields at most one event a pass, so order holds only within an entry. */
async function subscribe({ subscriptions }, client) {
  for (const entry of subscriptions) {
    check(entry, { type: [...GLOBAL_TYPES, STATUS_CHANGED] });
    if (entry.type === STATUS_CHANGED) check(entry, { pane_id: 'string', 'agent_status?': STATUSES });
  }
  const feeds = subscriptions.map((entry, index) =>
    entry.type === STATUS_CHANGED ? statusFeed(entry, `${client.id}:sub:${index}:probe`) : globalFeed(entry),
  );
  client.send({ id: client.id, result: { type: 'subscription_started' } });
  while (!client.hasLeft) {
    for (const line of feeds.map((next) => next())) if (line) client.send(line);
    await sleep(PASS_INTERVAL_MS);
  }
  return NO_REPLY;
}

/** Starts at the oldest event in the ring, with nothing to mark old from new. */
function globalFeed(entry) {
  const type = entry.type.replace('.', '_');
  const next = reader(0, (event) => event.type === type);
  return () => {
    const fields = next();
    return fields && { data: { ...fields, type }, event: type };
  };
}

/** Reads the ring, and samples too, because `done` turning `idle` leaves no event. */
function statusFeed({ pane_id, agent_status }, probeId) {
  const pane = probe(pane_id, probeId);
  const { id } = pane;
  const next = reader(
    state.lastEvent,
    ({ type, fields }) => type === 'pane_agent_status_changed' && fields.pane_id === id,
  );
  const summary = (view) => JSON.stringify([view.agent_status, view.title, view.display_agent]);
  let last = agent_status ? undefined : summary(statusView(pane));
  return () => {
    const recorded = next();
    const data = recorded ?? (pane.isClosed ? undefined : statusView(pane));
    if (!data || (!recorded && summary(data) === last)) return undefined;
    last = summary(data);
    return agent_status && data.agent_status !== agent_status ? undefined : { data, event: STATUS_CHANGED };
  };
}

function probe(paneId, probeId) {
  try {
    return findPane(paneId);
  } catch ({ code, message }) {
    throw new ApiError(code, message, probeId);
  }
}

function reader(start, matches) {
  let cursor = start;
  return () => {
    const event = eventsAfter(cursor).find(matches);
    cursor = event?.number ?? state.lastEvent;
    return event?.fields;
  };
}
