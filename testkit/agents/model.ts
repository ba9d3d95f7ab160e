import { once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { startModel } from '../model.ts';
import { anthropic } from './wire-anthropic.ts';
import { gemini } from './wire-gemini.ts';
import { responses } from './wire-responses.ts';

const WIRES = [
  [/^\/v1\/messages$/, anthropic],
  [/^\/v1\/responses$/, responses],
  [/^\/v1beta\/models\/[^/]+:(streamG|g)enerateContent$/, gemini],
  [/^\/v1\/chat\/completions$/, {}],
];

/**
 * The scripted model of `../model.ts` behind a front that also speaks Anthropic Messages, OpenAI Responses and Gemini.
 * `script` and `requests` have the same shape for every agent. Requests with no tools, which agents send for titles,
 * repeat the prompt and would spoil a count: they never reach the script, and are kept in `sideRequests`.
 */
export async function startAgentModel(script = undefined) {
  const main = await startModel((request) => model.script?.(request));
  const side = await startModel(() => 'Demo task');
  const server = createServer((incoming, response) => {
    relay(incoming, response, { main, side }).catch(() => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const model = {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests: main.requests,
    sideRequests: side.requests,
    errors: main.errors,
    script,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await Promise.all([closed, main.close(), side.close()]);
    },
  };
  return model;
}

/** A reply that runs a command with whichever shell tool the agent has. Started with `approvals`, it asks first. */
export function shellCall({ toolNames }, command) {
  if (toolNames.includes('exec_command')) {
    const args = { cmd: command, sandbox_permissions: 'require_escalated', justification: 'Run the command' };
    return { tools: [{ name: 'exec_command', args }] };
  }
  if (toolNames.includes('shell')) return { tools: [{ name: 'shell', args: { command } }] };
  const name = ['Bash', 'run_shell_command'].find((tool) => toolNames.includes(tool)) ?? 'bash';
  return { tools: [{ name, args: { command, description: 'Run the command' } }] };
}

// What each agent's tool wants in a question, besides its words and options.
const QUESTION_TOOLS = {
  AskUserQuestion: { multiSelect: false },
  question: {},
  request_user_input: { id: 'q' },
  ask_user: { type: 'choice' },
  ask_user_question: { multiSelect: false },
  ask: { id: 'q' },
};

/** A reply that asks the owner to choose. pi has no such tool, and Codex allows it only in Plan mode. */
export function questionCall({ toolNames }, question, labels, { several = false } = {}) {
  // Codex takes its tool without listing it.
  const name = Object.keys(QUESTION_TOOLS).find((tool) => toolNames.includes(tool)) ?? 'request_user_input';
  const options = labels.map((label) => ({ label, description: `Use ${label}` }));
  const extra = { ...QUESTION_TOOLS[name], ...(several && { [name === 'ask' ? 'multi' : 'multiSelect']: true }) };
  return { tools: [{ name, args: { questions: [{ question, header: 'Choice', options, ...extra }] } }] };
}

async function relay(incoming, response, { main, side }) {
  const [path] = incoming.url.split('?');
  const wire = incoming.method === 'POST' && WIRES.find(([pattern]) => pattern.test(path))?.[1];
  if (!wire) return response.writeHead(404).end();
  const body = await json(incoming);
  const chat = wire.toChat?.(body) ?? withoutReminders(body);
  const forwarded = httpRequest(`${(chat.tools?.length ? main : side).url}/chat/completions`, { method: 'POST' });
  forwarded.on('error', () => response.destroy());
  response.on('close', () => response.writableEnded || forwarded.destroy());
  const [reply] = await once(forwarded.end(JSON.stringify(chat)), 'response');
  reply.on('error', () => response.destroy());

  if (!wire.toChat || reply.statusCode !== 200) {
    return reply.pipe(response.writeHead(reply.statusCode, { 'content-type': reply.headers['content-type'] }));
  }
  if (!(wire.isStreamed?.(body, path) ?? body.stream)) {
    const whole = await collect(reply, () => {});
    return response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(wire.whole(body, whole)));
  }
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const send = (type, data) => response.write((wire.toEvent ?? toNamedEvent)(type, data));
  const writer = wire.startStream(body, send);
  writer.finish(await collect(reply, writer.addText));
  response.end();
}

/** Qwen Code and omp put notes of their own in the user's messages. Without them, a script sees what was typed. */
function withoutReminders(body) {
  const strip = (text) => text.replace(/<system-reminder>[\s\S]*?<\/system-reminder>\s*/g, '');
  const messages = body.messages.map((message) => {
    if (message.role !== 'user' || !JSON.stringify(message.content).includes('<system-reminder>')) return message;
    const content = strip(message.content.map?.(({ text }) => text).join('') ?? message.content);
    return content ? { ...message, content } : { ...message, role: 'system' };
  });
  return { ...body, messages };
}

const toNamedEvent = (type, data) => `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`;

/** Passes text on as it comes, and resolves with the whole reply. */
async function collect(stream, onText) {
  const reply = { text: '', calls: [], usage: undefined };
  for await (const line of createInterface({ input: stream })) {
    if (!line.startsWith('data: {')) continue;
    const { choices, usage } = JSON.parse(line.slice(6));
    const { content, tool_calls = [] } = choices[0]?.delta ?? {};
    if (content) onText(content);
    reply.text += content ?? '';
    for (const { index, id, function: part } of tool_calls) {
      reply.calls[index] ??= { id, name: part.name, json: '' };
      reply.calls[index].json += part.arguments;
    }
    if (usage) reply.usage = { input_tokens: usage.prompt_tokens, output_tokens: usage.completion_tokens };
  }
  if (!reply.usage) throw new Error('The reply was cut off');
  return reply;
}
