import { randomUUID } from 'node:crypto';
import type { ChatMessage } from '../model.ts';
import { toChatTool, type Wire } from './wire.ts';

type Item = { type?: string; role?: string; content?: { text?: string }[]; output?: ChatMessage['content'] };
type Tool = { type: string; name?: string; tools?: { name: string }[] };
type Body = { model: string; instructions?: string; input: Item[]; tools?: Tool[] };

const ADDED_BY_CODEX = /^(<(environment_context|turn_aborted|user_instructions)>|# AGENTS\.md)/;

/** OpenAI Responses, as much as Codex needs. It always streams. */
export const responses: Wire<Body> = {
  toChat: ({ model, instructions = '', input, tools = [] }) => ({
    model,
    stream: true,
    messages: [{ role: 'system', content: instructions }, ...input.map(toMessage)],
    tools: tools.flatMap(namesOf).map(toChatTool),
  }),

  startStream(_body, send) {
    const id = `resp_${randomUUID()}`;
    const message = { type: 'message', id: `msg_${randomUUID()}`, role: 'assistant', content: [] };
    let hasText = false;
    send('response.created', { response: { id } });
    return {
      addText(delta) {
        if (!hasText) send('response.output_item.added', { item: message });
        hasText = true;
        send('response.output_text.delta', { item_id: message.id, delta });
      },
      finish({ text, calls, usage }) {
        if (text) send('response.output_item.done', { item: { ...message, content: [{ type: 'output_text', text }] } });
        for (const { id: call_id, name, json } of calls) {
          const [own, namespace] = name.split('/').reverse();
          const item = { type: 'function_call', call_id, namespace, name: own, arguments: json };
          send('response.output_item.done', { item });
        }
        const total_tokens = usage.input_tokens + usage.output_tokens;
        send('response.completed', { response: { id, usage: { ...usage, total_tokens } } });
      },
    };
  },
};

/** The tools of an MCP server come in a namespace, and a script knows them as NAMESPACE/NAME. */
const namesOf = ({ name, type, tools }: Tool) => tools?.map((tool) => `${name}/${tool.name}`) ?? name ?? type;

function toMessage({ type, role = 'assistant', content, output }: Item): ChatMessage {
  if (type?.endsWith('_output')) return { role: 'tool', content: output };
  const isAdded = role === 'user' && ADDED_BY_CODEX.test(content?.[0]?.text ?? '');
  return { role: isAdded ? 'system' : role, content: content ?? '' };
}
