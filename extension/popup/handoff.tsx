import { useState } from 'preact/hooks';
import type { ChatView } from '../../src/client/types.ts';
import { limits } from '../../src/core/limits.ts';
import { type CallService, Notice } from './controls.tsx';

export function Handoff({ chat: { id, handoff }, call }: { chat: ChatView; call: CallService }) {
  const [note, setNote] = useState('');
  if (handoff) {
    return (
      <Notice
        tone="ask"
        title={handoff.state === 'unsure' ? 'The handoff has not been seen' : 'Moving to a new conversation'}
      >
        <p>
          The binding stays here until the packet is seen there.
          {handoff.state === 'unsure' && ' If it did arrive, open that conversation.'}
        </p>
        <button
          type="button"
          class="small"
          onClick={() => call('browser.resolve', { message: handoff.id, choice: 'cancel' })}
        >
          Cancel the move
        </button>
      </Notice>
    );
  }
  return (
    <details>
      <summary>Move to a new conversation</summary>
      <form
        class="actions"
        onSubmit={(event) => {
          event.preventDefault();
          void call('browser.handoff', { chat: id, note });
        }}
      >
        <input
          aria-label="A note for the new conversation"
          placeholder="What is the goal? (optional)"
          maxLength={limits.handoffNoteCharacters}
          value={note}
          onInput={(event) => setNote(event.currentTarget.value)}
        />
        <button type="submit" class="small primary">
          Move
        </button>
      </form>
    </details>
  );
}
