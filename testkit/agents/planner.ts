import { shellCall, startAgentModel } from './model.ts';

const DONE = 'Done.\nTASK: DONE';
// What Clankie sends a task's agent, or a test in the owner's name. Some agents add user messages of their own.
const PROMPT = /GIVE UP|\[owner]/;

/**
 * A model for the agents of tasks. A brief names a plan, which has an entry for each of the agent's turns: a shell
 * command, or `{ run, say, hold, status }`. The last entry serves for all later turns.
 */
export async function startPlanner(sandbox) {
  const plans = new Map();
  const gates = new Map();
  const gateOf = (name) => gates.get(name) ?? gates.set(name, Promise.withResolvers()).get(name);
  const promptsIn = ({ userTexts }) => userTexts.filter((text) => PROMPT.test(text));
  const nameIn = ({ userTexts, toolNames }) => toolNames.length > 0 && /Plan (\S+)\./.exec(userTexts.join('\n'))?.[1];

  const agentModel = await startAgentModel((request) => {
    const plan = plans.get(nameIn(request));
    if (!plan) return undefined;
    // Some agents join a prompt that got no answer to the next.
    const turn = promptsIn(request).join().split(PROMPT).length - 1;
    const entry = plan[Math.min(turn, plan.length) - 1];
    const { run, say = DONE, hold, status } = typeof entry === 'string' ? { run: entry } : entry;
    if (status) return { status };
    const askedAt = request.messages.findLastIndex(
      ({ role, content }) => role === 'user' && PROMPT.test(JSON.stringify(content)),
    );
    const hasRun = request.messages.slice(askedAt).some(({ role }) => role === 'tool');
    return run && !hasRun ? shellCall(request, run) : { text: say, holdUntil: hold && gateOf(hold).promise };
  });
  sandbox.onDispose(agentModel.close);

  const requestsOf = (name) => agentModel.requests.filter((request) => nameIn(request) === name);
  return {
    agentModel,
    requestsOf,
    release: (name) => gateOf(name).resolve(),
    /** Gives the brief that makes an agent follow these turns. */
    plan(name, ...turns) {
      plans.set(name, turns);
      return `Plan ${name}.`;
    },
    /** The prompts that the agent's model was last sent. */
    promptsOf: (name) => promptsIn(requestsOf(name).at(-1) ?? { userTexts: [] }),
  };
}
