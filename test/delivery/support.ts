import { expect } from 'vitest';
import { addAgent } from '../../testkit/agents/add-agent.ts';
import { shellCall, startAgentModel } from '../../testkit/agents/model.ts';
import { createWorld } from '../../testkit/world.ts';

/**
 * A world with real agents whose model obeys the last mark in a prompt:
 * `[say X]` answers X, `[hold X]` too once `release(X)` is called, `[run CMD]` calls the shell, `[http N]` fails.
 */
export async function createCrew(options = {}) {
  const world = await createWorld(options);
  const gates = new Map();
  const gateOf = (name) => gates.get(name) ?? gates.set(name, Promise.withResolvers()).get(name);
  const agentModel = await startAgentModel((request) => {
    const marked = request.userTexts.findLast((text) => /\[(say|hold|run|http) /.test(text)) ?? '';
    const [, verb, argument] = [...marked.matchAll(/\[(say|hold|run|http) ([^\]]*)\]/g)].at(-1) ?? [];
    if (verb === 'hold') return { text: argument, holdUntil: gateOf(argument).promise };
    if (verb === 'http') return { status: Number(argument), message: 'Scripted failure' };
    if (verb !== 'run') return argument;
    const calledAt = request.messages.findLastIndex(({ role }) => role === 'tool');
    const askedAt = request.messages.findLastIndex(
      ({ role, content }) => role === 'user' && JSON.stringify(content).includes('[run '),
    );
    return calledAt > askedAt ? 'ran it' : shellCall(request, argument);
  });
  world.sandbox.onDispose(agentModel.close);
  const { herdr, clankie } = world;

  const crew = {
    ...world,
    agentModel,
    release: (name) => gateOf(name).resolve(),
    add: (name, more = {}) => addAgent(herdr, { kind: 'pi', name, model: agentModel, ...more }),
    /** The most copies of the text that any one request held. History is resent, so a repeat would show. */
    copiesOf: (text) =>
      Math.max(0, ...agentModel.requests.map(({ userTexts }) => userTexts.join('\n').split(text).length - 1)),
    untilReceived: (text) => expect.poll(() => crew.copiesOf(text)).toBeGreaterThan(0),
    /** The receipt and the exit code of `clankie tell`. */
    async tell(target, text, ...flags) {
      const { stdout, exitCode } = await clankie.run(['tell', target, '-', '--json', ...flags], { input: text });
      return { ...JSON.parse(stdout), exit: exitCode };
    },
    /** Queues a prompt without sitting out the wait of `tell`. */
    async queue(target, text, more = {}) {
      return (await clankie.client.call('tell', { target, text, wait: true, timeout: 0.001, ...more })).id;
    },
    receipt: (id) => clankie.client.call('receipt.show', { id }),
    outcome: (id) => clankie.client.call('receipt.show', { id, wait: true, timeout: 120 }, { waitMs: 0 }),
    untilHeld: (id, reason) => expect.poll(() => crew.receipt(id)).toMatchObject({ delivery_state: 'queued', reason }),
    decisions: async () => (await clankie.client.call('decisions', {})).decisions,
    async nextDecision() {
      await expect.poll(crew.decisions).toHaveLength(1);
      return (await crew.decisions())[0];
    },
    agent: async (name) => (await clankie.fleet()).agents.find((each) => each.name === name),
    async typeDraft({ pane_id }, text) {
      await herdr.call('pane.send_text', { pane_id, text });
      await expect.poll(() => herdr.read(pane_id)).toContain(text);
    },
    press: ({ pane_id }, ...keys) => herdr.call('pane.send_keys', { pane_id, keys }),
    crash: herdr.crashForeground,
  };
  return crew;
}
