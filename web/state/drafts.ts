import { useLayoutEffect, useState } from 'preact/hooks';
import { Topic } from '../../src/core/topic.ts';
import { loadItem, saveItem } from './storage.ts';
import { newKey } from './use-change.ts';

/** The key is made with the text, so the same draft sent from any tab, before or after a reload, runs once. */
type Draft = { text: string; key: string };

const written = new Topic<{ name: string; draft: Draft | undefined }>();

export const readDraft = (name: string) => loadItem<Draft>(`draft ${name}`);

export function writeDraft(name: string, text: string): void {
  const draft = text ? { text, key: newKey() } : undefined;
  saveItem(`draft ${name}`, draft);
  written.publish({ name, draft });
}

/** Follows other tabs too, so that none writes over newer text, or offers what has been sent. */
export function useDraft(name: string): Draft | undefined {
  const [draft, setDraft] = useState(() => readDraft(name));
  useLayoutEffect(() => {
    const unmounted = new AbortController();
    const { signal } = unmounted;
    void written.listen(signal, (change) => change.name === name && setDraft(change.draft));
    addEventListener('storage', ({ key }) => key === `draft ${name}` && setDraft(readDraft(name)), { signal });
    return () => unmounted.abort();
  }, [name]);
  return draft;
}
