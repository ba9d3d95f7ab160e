import type { ChatMessage } from '../model.ts';
import { type Call, toChatTool, type WholeReply, type Wire } from './wire.ts';

type Part = { text?: string; functionResponse?: { response: object } };
type Body = {
  systemInstruction?: { parts?: Part[] };
  contents: { role: string; parts?: Part[] }[];
  tools?: { functionDeclarations?: { name: string }[] }[];
};

const ADDED_BY_GEMINI = /^<session_context>/;

/** Google's generateContent, as much as Gemini CLI needs. The path names the model, and says whether to stream. */
export const gemini: Wire<Body> = {
  toChat: ({ systemInstruction, contents, tools = [] }) => ({
    model: 'm',
    stream: true,
    messages: [{ ...systemInstruction, role: 'system' }, ...contents].flatMap(({ role, parts = [] }) =>
      parts.map((part) => toMessage(role, part)),
    ),
    tools: tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations).map(({ name }) => toChatTool(name)),
  }),

  isStreamed: (_body, path) => path.endsWith(':streamGenerateContent'),
  toEvent: (_type, data) => `data: ${JSON.stringify(data)}\n\n`,
  whole: (_body, { text, calls, usage }) => lastChunk(text, calls, usage),

  startStream: (_body, send) => ({
    addText: (text) => send('chunk', { candidates: [{ content: { role: 'model', parts: [{ text }] } }] }),
    finish: ({ calls, usage }) => send('chunk', lastChunk('', calls, usage)),
  }),
};

function toMessage(role: string, { text = '', functionResponse }: Part): ChatMessage {
  if (functionResponse) return { role: 'tool', content: Object.values(functionResponse.response).join('\n') };
  if (role === 'model') return { role: 'assistant', content: text };
  return { role: ADDED_BY_GEMINI.test(text) ? 'system' : role, content: text };
}

function lastChunk(text: string, calls: Call[], { input_tokens, output_tokens }: WholeReply['usage']) {
  const parts = [{ text }, ...calls.map(({ name, json }) => ({ functionCall: { name, args: JSON.parse(json) } }))];
  return {
    candidates: [{ content: { role: 'model', parts }, finishReason: 'STOP' }],
    usageMetadata: {
      promptTokenCount: input_tokens,
      candidatesTokenCount: output_tokens,
      totalTokenCount: input_tokens + output_tokens,
    },
  };
}
