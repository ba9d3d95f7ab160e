import type { ComponentChildren } from 'preact';
import type { BrowserCall } from '../../src/client/native.ts';
import type { Input, Output } from '../../src/client/types.ts';

/** Calls the service. A failure is shown, and resolves to undefined. */
export type CallService = <N extends BrowserCall>(name: N, input: Input<N>) => Promise<Output<N> | undefined>;

type NoticeProps = { tone: 'ask' | 'bad'; title: string; children: ComponentChildren };

export const Notice = ({ tone, title, children }: NoticeProps) => (
  <section class={`notice ${tone}`} aria-live="polite">
    <h2>{title}</h2>
    {children}
  </section>
);

/** A hint names commands in backticks. */
export const Hint = ({ text }: { text: string }) => (
  <p>{text.split('`').map((part, at) => (at % 2 ? <code key={part}>{part}</code> : part))}</p>
);

type SwitchProps = { label: string; note: string; isOn: boolean; isDisabled?: boolean; onFlip(isOn: boolean): void };

export const Switch = ({ label, note, isOn, isDisabled, onFlip }: SwitchProps) => (
  <label class="switch">
    <span>
      <b>{label}</b>
      <small>{note}</small>
    </span>
    <input
      type="checkbox"
      checked={isOn}
      disabled={isDisabled}
      onClick={(event) => {
        // The switch moves only when the service reports the change.
        event.preventDefault();
        onFlip(!isOn);
      }}
    />
  </label>
);
