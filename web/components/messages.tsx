import { useState } from 'preact/hooks';
import { describeToolCall } from '../../src/client/describe.ts';
import type { Message } from '../../src/client/types.ts';
import { escapeControls } from '../../src/core/text.ts';
import { TerminalText } from './common.tsx';
import { Markdown } from './markdown.tsx';

const TOOL_STATES = { running: 'Running', ok: 'Ran', error: 'Failed' };

export function MessageView({ message: { role, text, tool } }: { message: Message }) {
  if (tool) return <ToolCall tool={tool} output={text} />;
  if (role === 'owner') return <OwnerMessage text={text} />;
  if (role !== 'captain')
    return <p class={`aside ${role}`}>{escapeControls(role === 'wake' ? `Woken: ${text}` : text)}</p>;
  return (
    <div class="reply">
      <span class="unseen">Captain: </span>
      <Markdown text={text} />
    </div>
  );
}

export const OwnerMessage = ({ text, waiting }: { text: string; waiting?: string }) => (
  <p class={waiting ? 'said queued' : 'said'}>
    {waiting ? <small>{waiting}</small> : <span class="unseen">You: </span>}
    {escapeControls(text)}
  </p>
);

function ToolCall({ tool, output }: { tool: NonNullable<Message['tool']>; output: string }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class={`tool ${tool.state}`} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <b>{TOOL_STATES[tool.state]}</b> <span>{describeToolCall(tool)}</span>
      </summary>
      {isOpen && <TerminalText text={`${tool.input}\n\n${output}`} />}
    </details>
  );
}
