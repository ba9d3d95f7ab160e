import { randomUUID } from 'node:crypto';
import type { ChatMessage } from '../model.ts';
import { type Call, toChatTool, type Wire } from './wire.ts';

type Content = string | Block[];
type Block = { type: string; text?: string; content?: Content };
type Body = {
  model: string;
  stream?: boolean;
  system?: Content;
  messages: { role: string; content: Content }[];
  tools?: { name: string }[];
};

/** Anthropic Messages, as much as Claude Code needs. */
export const anthropic: Wire<Body> = {
  toChat({ model, system = [], messages, tools = [] }) {
    const all = [{ role: 'system', content: system }, ...messages].flatMap(({ role, content }) =>
      blocksOf(content).map((block) => toMessage(role, block)),
    );
    return {
      model,
      stream: true,
      // What the agent adds by itself goes first, so that the last message is what a script means by it.
      messages: [...all.filter(({ role }) => role === 'system'), ...all.filter(({ role }) => role !== 'system')],
      tools: tools.map(({ name }) => toChatTool(name)),
    };
  },

  isStreamed: ({ stream = false }) => stream,
  whole: (body, { text, calls, usage }) => ({
    ...envelope(body),
    content: [...(text ? [{ type: 'text', text }] : []), ...calls.map((call) => toolUse(call, JSON.parse(call.json)))],
    stop_reason: stopReason(calls),
    usage,
  }),

  startStream(body, send) {
    let index = -1;
    const open = (content_block: object) => {
      if (index >= 0) send('content_block_stop', { index });
      send('content_block_start', { index: ++index, content_block });
    };
    send('message_start', {
      message: { ...envelope(body), content: [], usage: { input_tokens: 0, output_tokens: 0 } },
    });
    return {
      addText(text) {
        if (index < 0) open({ type: 'text', text: '' });
        send('content_block_delta', { index, delta: { type: 'text_delta', text } });
      },
      finish({ calls, usage }) {
        for (const call of calls) {
          open(toolUse(call, {}));
          send('content_block_delta', { index, delta: { type: 'input_json_delta', partial_json: call.json } });
        }
        if (index >= 0) send('content_block_stop', { index });
        send('message_delta', { delta: { stop_reason: stopReason(calls), stop_sequence: null }, usage });
        send('message_stop');
      },
    };
  },
};

const blocksOf = (content: Content = []): Block[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : content;

function toMessage(role: string, block: Block): ChatMessage {
  if (block.type === 'tool_result') return { role: 'tool', content: blocksOf(block.content) };
  const content = block.text ?? '';
  return { role: content.trimStart().startsWith('<system-reminder>') ? 'system' : role, content };
}

const envelope = ({ model }: Body) => ({ id: `msg_${randomUUID()}`, type: 'message', role: 'assistant', model });
const toolUse = ({ id, name }: Call, input: object) => ({ type: 'tool_use', id, name, input });
const stopReason = (calls: Call[]) => (calls.length > 0 ? 'tool_use' : 'end_turn');
