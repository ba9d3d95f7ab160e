import { useState } from 'preact/hooks';
import { clipStart } from '../../src/core/text.ts';
import { TerminalText } from './common.tsx';

const LAST_LINES = 15;
const LAST_CHARACTERS = 1000;

/** What a program printed. Why it failed is at the end, so that is what shows first. */
export function Output({ text }: { text: string }) {
  const [isWhole, setWhole] = useState(false);
  const whole = text.trimEnd();
  const end = clipStart(whole.split('\n').slice(-LAST_LINES).join('\n'), LAST_CHARACTERS);
  return (
    <>
      {!isWhole && end !== whole && (
        <button type="button" class="link more" onClick={() => setWhole(true)}>
          Show what came before
        </button>
      )}
      <TerminalText text={(isWhole ? whole : end) || 'It printed nothing.'} />
    </>
  );
}
