import { useEffect, useState } from 'preact/hooks';
import { type PageCheck, TEST_PAGE } from '../protocol.ts';

const NO_ANSWER: PageCheck[] = [{ name: 'An answer from the page', isMet: false }];

/** Asks the tab what its adapter finds. */
export function PageTest({ tabId, site }: { tabId: number; site: string }) {
  const [checks, setChecks] = useState<PageCheck[]>();
  useEffect(() => {
    chrome.tabs.sendMessage(tabId, TEST_PAGE).then(setChecks, () => setChecks(NO_ANSWER));
  }, [tabId]);
  return (
    <section>
      <h2>What {site}'s adapter finds</h2>
      <ul class="rows">
        {checks?.map(({ name, isMet }) => (
          <li key={name}>
            <span>{name}</span>
            <span class={`pill ${isMet ? 'done' : 'failed'}`}>{isMet ? 'found' : 'missing'}</span>
          </li>
        ))}
      </ul>
      <p class="note">This only looks. Nothing is typed.</p>
    </section>
  );
}
