import { DatabaseSync } from 'node:sqlite';
import { expect } from 'vitest';
import { createClock } from '../../testkit/clock/index.ts';
import { isWoken, wakeIn } from '../../testkit/wakes.ts';
import { createWorld, saidIn } from '../../testkit/world.ts';

/** Under this script the owner's message is a list of tool calls, and the captain makes them. */
export const obeying = (onWake) => (request) => {
  if (isWoken(request)) return onWake?.(request);
  const said = saidIn(request);
  return request.lastRole === 'user' && said.startsWith('[') ? { tools: JSON.parse(said) } : 'ok';
};
export const have = (clankie, ...tools) => clankie.ask(JSON.stringify(tools.map(([name, args]) => ({ name, args }))));
export const wakesOf = (model) => model.requests.filter(isWoken).map(wakeIn);
export const untilHandled = (clankie) =>
  expect.poll(async () => (await clankie.client.call('usage', {})).wakes_waiting).toBe(0);

export const startTurn = async (clankie, text, conversation) =>
  (await clankie.client.call('turn.start', { text, conversation })).turn.id;

export async function endingOf(clankie, id) {
  await Array.fromAsync(clankie.client.watch('turn.follow', { id }));
  return clankie.client.call('turn.show', { id });
}

/** A world with no herdr, whose time stands still until the test moves it. */
export async function createStillWorld(options = {}) {
  const clock = await createClock();
  const world = await createWorld({ session: null, env: clock.env, ...options });
  await clock.hold();
  return { ...world, clock };
}

/** Runs one statement for each row, to reach a count that would take too long through the service. */
export function fillStore(clankie, sql, rows) {
  const store = new DatabaseSync(clankie.places.store, { timeout: 60_000 });
  const statement = store.prepare(sql);
  store.exec('BEGIN IMMEDIATE');
  for (const row of rows) statement.run(...row);
  store.exec('COMMIT');
  store.close();
}

/** Adds replies of the captain's to a conversation, which begins if it is new. */
export function addMessages(clankie, conversation, texts) {
  const at = new Date().toISOString();
  const begin = 'INSERT OR IGNORE INTO conversations VALUES (?, ?, NULL, ?, ?)';
  fillStore(clankie, begin, [[conversation, `${conversation}.jsonl`, at, at]]);
  fillStore(
    clankie,
    "INSERT INTO messages (conversation, turn_id, at, role, text) VALUES (?, '', ?, 'captain', ?)",
    texts.map((text) => [conversation, at, text]),
  );
}
