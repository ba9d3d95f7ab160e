import { coalesce } from '../../src/core/coalesce.ts';
import { PortClient } from '../port-client.ts';
import { type TabState, type TabStatus, TEST_PAGE } from '../protocol.ts';
import { findSite } from '../sites/index.ts';
import type { SiteAdapter } from '../sites/site.ts';
import { ChatPage } from './page.ts';
import { PageMonitor } from './page-monitor.ts';
import { TabWorker } from './tab-worker.ts';
import { makeTimer } from './timer.ts';

const AFTER_MS = { change: 150, unsteady: 400, failure: 2000, mismatch: 5000, reconnect: 500 };

const site = findSite(location.hostname);
if (site) start(site);

/** Takes commands only from the worker's port, and listens to nothing that the page's scripts could send. */
function start(site: SiteAdapter): void {
  const page = new ChatPage(site);
  const monitor = new PageMonitor(page);
  let state: TabState | undefined;
  let lastSent = '';
  const schedule = makeTimer(() => void step());

  const port = new PortClient<TabState>({
    connect: () => chrome.runtime.connect({ name: 'tab' }),
    onState(next) {
      state = next;
      void step();
    },
    onBreak: reconnect,
  });
  const worker = new TabWorker(page, monitor, port);

  // Connecting is what wakes a worker that the browser has put to sleep.
  function reconnect(): void {
    port.close();
    [state, lastSent] = [undefined, ''];
    schedule(AFTER_MS.reconnect);
  }

  function readStatus(): TabStatus {
    const ownIds = (state?.chats ?? []).flatMap(({ message, handoff }) =>
      [message?.id ?? [], handoff?.id ?? []].flat(),
    );
    const status = worker.addTypingFailures(monitor.readStatus(ownIds));
    if (JSON.stringify(status) !== lastSent) port.open().postMessage({ status });
    lastSent = JSON.stringify(status);
    return status;
  }

  const step = coalesce(async () => {
    // The extension has been reloaded or removed, and this copy is an orphan.
    if (!chrome.runtime?.id) return observer.disconnect();
    try {
      readStatus();
      // If the page becomes steady during the run, run again so that the tab worker sees it steady.
      const wasSteady = monitor.isSteady;
      const isWaiting = state && !state.problem && (await worker.run(state, readStatus));
      const { wait } = readStatus();
      if (wait === 'mismatch') schedule(AFTER_MS.mismatch);
      else if (isWaiting || wait === 'loading' || !wasSteady || !monitor.isSteady) schedule(AFTER_MS.unsteady);
    } catch {
      schedule(AFTER_MS.failure);
    }
  });

  function onOwnerInput(event: KeyboardEvent | MouseEvent): void {
    if (!event.isTrusted || !(event.target instanceof Element) || !chrome.runtime?.id) return;
    const isStopping = 'key' in event ? event.key === 'Escape' && page.isReplying : event.target.closest(site.stop);
    if (isStopping) monitor.replies.forget();
    const isSending =
      'key' in event
        ? event.key === 'Enter' && !event.shiftKey && !event.isComposing && page.composer?.contains(event.target)
        : event.target.closest(site.send);
    if (!isSending || !page.draft.trim()) return;
    const { address } = readStatus();
    if (address && state?.chats.some((chat) => chat.address === address))
      port.call('browser.spoke', { address }).catch(() => {});
  }

  const observer = new MutationObserver(() => {
    if (document.querySelector(site.stop)) monitor.replies.noteReplying(page.address);
    schedule(AFTER_MS.change);
  });
  observer.observe(document.body, { subtree: true, childList: true, characterData: true, attributes: true });
  for (const type of ['input', 'focusout']) addEventListener(type, () => schedule(AFTER_MS.change), true);
  addEventListener('keydown', onOwnerInput, true);
  addEventListener('click', onOwnerInput, true);
  addEventListener('pageshow', ({ persisted }) => persisted && reconnect());
  chrome.runtime.onMessage.addListener((message, _, respond) => void (message === TEST_PAGE && respond(page.check())));
  void step();
}
