import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { listenOnLoopback } from './port.ts';

export type ChatMessage = { role: string; content?: string | null | { text?: string }[]; tool_calls?: unknown[] };
export type ChatBody = {
  model: string;
  stream?: boolean;
  messages: ChatMessage[];
  tools?: { type: 'function'; function: { name: string } }[];
};
/** A request's body, with the texts that scripts match on. */
export type ModelRequest = ReturnType<typeof describe>;

export type ToolCall = { name: string; args?: object };
export type ModelReply = {
  text?: string;
  tools?: ToolCall[];
  usage?: { input?: number; output?: number };
  chunkDelayMs?: number;
  /** The reply stays open after its text until this settles. */
  holdUntil?: Promise<unknown> | false;
  /** Cuts the connection in mid-stream. */
  drop?: boolean;
  /** Answers with this HTTP error instead, and `message`. */
  status?: number;
  message?: string;
};
/** A string is a reply's text, and nothing means "ok". */
export type ScriptResult = ModelReply | string | undefined;
/** Agents retry and send side requests, so a script should match on content and never on order. */
export type Script = (request: ModelRequest) => ScriptResult | Promise<ScriptResult>;

export type Model = {
  url: string;
  requests: ModelRequest[];
  /** What the script threw. */
  errors: Error[];
  script: Script | undefined;
  close(): Promise<void>;
};

/** A scripted OpenAI-compatible server. */
export async function startModel(script?: Script): Promise<Model> {
  const server = createServer((incoming, response) => {
    route(model, incoming, response).catch((error) => {
      // A client that left is no fault of the script's.
      if (response.destroyed) return;
      model.errors.push(error);
      if (response.headersSent) response.destroy();
      else sendError(response, 400, `The model's script threw: ${error.message}`);
    });
  });
  const model: Model = {
    url: `http://127.0.0.1:${await listenOnLoopback(server)}/v1`,
    requests: [],
    errors: [],
    script,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
  return model;
}

async function route(model: Model, incoming: IncomingMessage, response: ServerResponse) {
  const endpoint = `${incoming.method} ${incoming.url?.split('?')[0]}`;
  if (endpoint === 'GET /v1/models') {
    return sendJson(response, 200, { object: 'list', data: [{ id: 'm', object: 'model', owned_by: 'mock' }] });
  }
  if (endpoint !== 'POST /v1/chat/completions') return sendError(response, 404, `No route for ${endpoint}`);

  const request = describe((await json(incoming)) as ChatBody, incoming.headers);
  response.on('close', () => {
    request.aborted = !response.writableEnded;
  });
  model.requests.push(request);
  const scripted = (await model.script?.(request)) ?? 'ok';
  const reply: ModelReply = typeof scripted === 'string' ? { text: scripted } : scripted;
  if (reply.status) return sendError(response, reply.status, reply.message ?? `Scripted ${reply.status}`);
  return request.stream ? stream(request, reply, response) : sendWhole(request, reply, response);
}

function describe(body: ChatBody, headers: IncomingHttpHeaders) {
  const messages = body.messages ?? [];
  const textsOf = (...roles: string[]) => messages.filter(({ role }) => roles.includes(role)).map(textOf);
  return {
    ...body,
    body,
    headers,
    text: messages.map(textOf).join('\n'),
    system: textsOf('system', 'developer').join('\n'),
    userTexts: textsOf('user'),
    lastUserText: textsOf('user').at(-1) ?? '',
    lastRole: messages.at(-1)?.role,
    lastText: textOf(messages.at(-1)),
    toolNames: (body.tools ?? []).map((tool) => tool.function?.name),
    toolResults: textsOf('tool'),
    aborted: false,
  };
}

export function textOf(message: ChatMessage | undefined): string {
  const content = message?.content ?? '';
  return typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('');
}

async function stream(request: ModelRequest, reply: ModelReply, response: ServerResponse) {
  const head = envelope(request, 'chat.completion.chunk');
  const send = (data: object) => new Promise((resolve) => response.write(`data: ${JSON.stringify(data)}\n\n`, resolve));
  const sendDelta = async (delta: object, finish_reason: string | null = null) => {
    await send({ ...head, choices: [{ index: 0, delta, finish_reason }] });
    if (reply.chunkDelayMs) await sleep(reply.chunkDelayMs);
  };

  response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' });
  await sendDelta({ role: 'assistant', content: '' });
  for (const content of split(replyText(reply))) await sendDelta({ content });
  await reply.holdUntil;
  if (reply.drop) return response.destroy();

  const calls = toolCalls(reply);
  for (const [index, call] of calls.entries()) {
    await sendDelta({ tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: '' } }] });
    for (const part of split(call.function.arguments)) {
      await sendDelta({ tool_calls: [{ index, function: { arguments: part } }] });
    }
  }
  await sendDelta({}, calls.length > 0 ? 'tool_calls' : 'stop');
  await send({ ...head, choices: [], usage: usageOf(reply) });
  response.end('data: [DONE]\n\n');
}

async function sendWhole(request: ModelRequest, reply: ModelReply, response: ServerResponse) {
  await reply.holdUntil;
  if (reply.drop) return response.destroy();
  const calls = toolCalls(reply);
  const message = { role: 'assistant', content: replyText(reply), ...(calls.length > 0 && { tool_calls: calls }) };
  const choices = [{ index: 0, message, finish_reason: calls.length > 0 ? 'tool_calls' : 'stop' }];
  sendJson(response, 200, { ...envelope(request, 'chat.completion'), choices, usage: usageOf(reply) });
}

let counter = 0;

const envelope = (request: ModelRequest, object: string) => ({
  id: `chatcmpl-${++counter}`,
  object,
  created: Math.floor(Date.now() / 1000),
  model: request.model,
});

const replyText = (reply: ModelReply) => reply.text ?? (reply.tools?.length ? '' : 'ok');

const toolCalls = ({ tools = [] }: ModelReply) =>
  tools.map(({ name, args = {} }) => ({
    id: `call_${++counter}`,
    type: 'function',
    function: { name, arguments: JSON.stringify(args) },
  }));

function usageOf({ usage: { input = 120, output = 12 } = {} }: ModelReply) {
  return { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
}

/** Up to four parts, never cut inside a surrogate pair. */
function split(text: string) {
  const characters = [...text];
  const size = Math.ceil(characters.length / 4);
  const parts: string[] = [];
  for (let start = 0; start < characters.length; start += size) {
    parts.push(characters.slice(start, start + size).join(''));
  }
  return parts;
}

function sendError(response: ServerResponse, status: number, message: string) {
  sendJson(response, status, { error: { message, type: 'scripted_error', code: status } });
}

function sendJson(response: ServerResponse, status: number, body: object) {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}
