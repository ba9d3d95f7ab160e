import { expect, test } from 'vitest';
import { readPid } from '../../src/control/status.ts';
import { interpose } from '../../testkit/herdr/proxy.ts';
import { createCrew } from './support.ts';

const TYPING = ['pane.send_input', 'agent.send_keys'];
const POLLS = ['agent.list', 'workspace.list', 'events.subscribe'];

// Everything that the service does to the world is a request to herdr, and it writes to its store only between two.
test('killed at each step of a delivery, the service sends no prompt twice and loses none unsaid', async () => {
  const crew = await createCrew({ start: false });
  const { clankie, herdr, copiesOf } = crew;
  await crew.add('one', { integration: false });
  const proxy = await interpose(herdr);
  await clankie.start();

  /** Kills the service as a request that `isDue` arrives, which herdr then gets or not. Gives that request's method. */
  async function deliverKilledAt(isDue, isPassedOn) {
    const text = `step ${sent.size} [say ok].`;
    const pid = readPid(clankie.places);
    let seen = 0;
    let method = null;
    const kill = (request) => {
      if (method || POLLS.includes(request.method) || !isDue(request.method, ++seen)) return false;
      method = request.method;
      return process.kill(pid, 'SIGKILL');
    };
    const disarm = isPassedOn ? proxy.dropReply(kill) : proxy.dropRequest(kill);
    const send = (more) => clankie.client.call('tell', { target: 'one', text, ...more }, { key: text, waitMs: 0 });
    await send({ wait: true }).catch(() => {});
    disarm();
    if (method) await clankie.kill().then(() => clankie.start());
    const { id } = await send();
    await expect.poll(async () => (await crew.receipt(id)).delivery_state).not.toBe('queued');
    const isLost = method === 'pane.send_input' && !isPassedOn;
    const expected = isLost
      ? { delivery_state: 'delivery_unknown' }
      : { delivery_state: 'delivered', evidence: 'records', outcome: 'finished' };
    await expect.poll(async () => ({ method, isPassedOn, ...(await crew.receipt(id)) })).toMatchObject(expected);
    sent.set(text, isLost ? 0 : 1);
    return method;
  }

  const sent = new Map();
  // The number of looks between two steps varies, so the steps that type are aimed at by name, from both sides.
  for (const typing of TYPING) {
    for (const isPassedOn of [true, false])
      expect(await deliverKilledAt((method) => method === typing, isPassedOn)).toBe(typing);
  }
  for (let nth = 1; await deliverKilledAt((_, seen) => seen === nth, nth % 2 === 0); nth++);
  expect([...sent.keys()].map((text) => [text, copiesOf(text)])).toEqual([...sent]);
}, 600_000);
