import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { ClankieError } from '../../src/core/errors.ts';
import { limits } from '../../src/core/limits.ts';
import { readDraft, useDraft, writeDraft } from '../state/drafts.ts';
import { type SendOptions, useChange } from '../state/use-change.ts';
import { Progress } from './common.tsx';
import { Icon } from './icon.tsx';

type Props = {
  /** The draft's name. Give the component the same `key`. */
  name: string;
  label: string;
  send(text: string, options: SendOptions): Promise<unknown>;
  children?: ComponentChildren;
};

export function Composer({ name, label, send, children }: Props) {
  const draft = useDraft(name);
  const change = useChange();
  const box = useRef<HTMLTextAreaElement>(null);
  // A retry must use the latest `send`, since a pane's id may have changed.
  const latest = useRef(send);
  latest.current = send;
  const isBusy = change.phase !== 'idle';

  async function submit(event: Event) {
    event.preventDefault();
    if (!draft?.text.trim()) return;
    const result = await change.run(draft.key, (options) => latest.current(requireWithinLimit(draft.text), options));
    if (result !== 'done') return;
    // Another tab may have begun a draft of its own.
    if ((readDraft(name) ?? draft).key === draft.key) writeDraft(name, '');
  }

  function sendOnEnter(event: KeyboardEvent) {
    const hasKeyboard = matchMedia('(pointer: fine)').matches || event.metaKey || event.ctrlKey;
    if (event.key === 'Enter' && !event.shiftKey && !event.isComposing && hasKeyboard) void submit(event);
  }

  useLayoutEffect(() => {
    if (!box.current) return;
    box.current.style.height = 'auto';
    box.current.style.height = `${box.current.scrollHeight}px`;
  }, [draft?.text]);

  return (
    <form class="composer" onSubmit={submit}>
      <Progress {...change} />
      {children}
      <div class="field">
        <textarea
          ref={box}
          rows={1}
          aria-label={label}
          placeholder={label}
          value={draft?.text ?? ''}
          readOnly={isBusy}
          onInput={({ currentTarget }) => writeDraft(name, currentTarget.value)}
          onKeyDown={sendOnEnter}
        />
        <button type="submit" class="round primary" aria-label="Send" disabled={isBusy || !draft?.text.trim()}>
          <Icon name="send" />
        </button>
      </div>
    </form>
  );
}

// The service hangs up on a body that is far too large, which would look like a lost connection.
function requireWithinLimit(text: string): string {
  if (text.length <= limits.messageCharacters) return text;
  const hint = 'Put it in a file, and name the file.';
  throw new ClankieError('limit_exceeded', `A message holds at most ${limits.messageCharacters} characters.`, { hint });
}
