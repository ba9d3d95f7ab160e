import { quote } from '../../../quote.ts';
import { announceUpdate, STARTUP_GRACE_MS } from '../agent-state.ts';
import { foregroundKind } from '../detection.ts';
import { refuse } from '../errors.ts';
import { commandFor, kindNamed, stateOnScreen } from '../kinds.ts';
import type { Pane } from '../model.ts';
import { processInfo } from '../processes.ts';
import { readScreen } from '../screen.ts';
import { allPanes, findAgent, isAgent, paneWithId } from '../state.ts';
import { focus } from '../structure.ts';
import type { Terminal } from '../terminal.ts';
import { agentView } from '../views.ts';
import { type WaitOptions, waitForStatus, waitForTurn } from '../waits.ts';
import { type Client, check, type Method, method, NO_REPLY, type Params, type Shape } from '../wire.ts';
import { READ, read, sendInput } from './panes.ts';

const ENTER_DELAY_MS = 300;
const WAIT = { 'until?': 'strings', 'timeout_ms?': 'count' } as const;
const START = {
  name: 'string',
  kind: 'string',
  pane_id: 'string',
  'args?': 'strings',
  'timeout_ms?': 'count',
} as const;
const PROMPT = { target: 'string', text: 'string', 'wait?': 'object' } as const;

const agentInfo = (pane: Pane) => ({ type: 'agent_info', agent: agentView(pane) });

const onAgent = <const S extends Shape>(
  params: S,
  run: (pane: Pane, given: Params<S> & { target: string }, client: Client) => unknown,
): Method => ({
  params: { target: 'string', ...params },
  run: (given: Params<S> & { target: string }, client) => run(findAgent(given.target), given, client),
});

export const agentMethods = {
  'agent.list': method({}, () => ({ type: 'agent_list', agents: allPanes().filter(isAgent).map(agentView) })),
  'agent.get': onAgent({}, agentInfo),
  'agent.explain': onAgent({}, explain),
  'agent.start': method(START, start),
  'agent.prompt': method(PROMPT, prompt),
  'agent.wait': onAgent(WAIT, wait),
  'agent.read': onAgent(READ, read),
  'agent.send_keys': onAgent({ keys: 'strings' }, sendKeys),
  'agent.rename': onAgent({ 'name?': 'string' }, rename),
  'agent.focus': onAgent({}, (pane) => {
    focus(pane);
    return agentInfo(pane);
  }),
};

/** Types the kind's command into the pane's shell, and returns at once. */
function start({ name, kind: label, pane_id, args = [], timeout_ms = 30_000 }: Params<typeof START>) {
  checkName(name);
  const kind = kindNamed(label) ?? refuse('unsupported_agent_kind', `unsupported interactive agent kind ${label}`);
  if (args.some((arg) => /\p{Cc}/u.test(arg))) refuse('invalid_agent_argument', 'an argument has a control character');
  const pane = paneWithId(pane_id) ?? refuse('agent_pane_not_found', `agent target pane ${pane_id} not found`);
  if (isAgent(pane) || !isAtShell(pane.terminal)) refuse('agent_pane_busy', `${pane_id} is not an available shell`);
  if (timeout_ms <= STARTUP_GRACE_MS || timeout_ms > 300_000) {
    refuse('invalid_agent_timeout', 'the timeout must be above 3000 ms and at most 300000 ms');
  }

  const argv = [commandFor(kind), ...args];
  const launch = { kind, isReady: false, readyAfter: Date.now() + STARTUP_GRACE_MS, deadline: Date.now() + timeout_ms };
  Object.assign(pane.agent, { name, launch });
  sendInput(pane, { text: argv.map(quote).join(' '), keys: ['enter'] });
  return { type: 'agent_started', agent: agentView(pane), argv };
}

const isAtShell = (terminal: Terminal) =>
  terminal.foregroundGroup() === terminal.pid && /^(ba|z|da|k|fi|t?c)?sh$/.test(`${processInfo(terminal.pid)?.name}`);

/** The text now and Enter on a timer, with no queue, no clearing of a draft and no second check. */
async function prompt({ target, text, wait }: Params<typeof PROMPT>, client: Client) {
  const options = wait && check(wait, WAIT);
  if (text === '') refuse('empty_agent_prompt', 'agent prompt must not be empty');
  const pane = findAgent(target);
  const { state, launch } = pane.agent;
  if (state === 'blocked') refuse('agent_blocked', `agent ${target} is blocked and requires interactive input`);
  if (launch && !launch.isReady) refuse('agent_not_ready', `agent ${target} is not an active named agent`);
  checkForeground(pane, target);

  sendInput(pane, { text });
  setTimeout(() => pane.terminal.write('\r'), ENTER_DELAY_MS);
  const agent = options ? await waitForTurn(pane, options, client) : agentView(pane);
  return agent ? { type: 'agent_prompted', agent } : NO_REPLY;
}

/** Only the two fields that tell a guess from a report. */
function explain(pane: Pane) {
  const { agent, terminal } = pane;
  const screen_detection_skipped = agentView(pane).screen_detection_skipped ?? false;
  const guess = stateOnScreen(agent.kind, readScreen(terminal.screen, { source: 'detection' }).text);
  return {
    type: 'agent_explain',
    explain: { state: screen_detection_skipped ? agent.state : guess, screen_detection_skipped },
  };
}

async function wait(pane: Pane, options: WaitOptions, client: Client) {
  const agent = await waitForStatus(pane, options, client);
  return agent ? { type: 'agent_info', agent } : NO_REPLY;
}

function sendKeys(pane: Pane, { target, keys }: { target: string; keys: string[] }) {
  checkForeground(pane, target);
  sendInput(pane, { keys });
}

function rename(pane: Pane, { name }: { name?: string }) {
  if (name !== undefined) checkName(name, pane);
  pane.agent.name = name;
  if (name === undefined) pane.agent.launch = undefined;
  announceUpdate(pane);
  return agentInfo(pane);
}

function checkForeground(pane: Pane, target: string) {
  if (!pane.agent.kind || foregroundKind(pane) !== pane.agent.kind) {
    refuse('agent_not_ready', `agent ${target} is no longer the pane foreground process`);
  }
}

function checkName(name: string, owner?: Pane) {
  if (!/^[a-z][a-z\d_-]{0,31}$/.test(name)) refuse('invalid_agent_name', `invalid agent name ${name}`);
  if (allPanes().some((pane) => pane !== owner && pane.agent.name === name)) {
    refuse('agent_name_taken', `agent name ${name} is already used`);
  }
}
