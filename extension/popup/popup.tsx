import { useState } from 'preact/hooks';
import type { ChatView } from '../../src/client/types.ts';
import { type Failure, toClankieError } from '../../src/core/errors.ts';
import { WAIT_REASONS } from '../chat-status.ts';
import type { PortClient } from '../port-client.ts';
import type { PopupState } from '../protocol.ts';
import { SITES } from '../sites/index.ts';
import { Bind } from './bind.tsx';
import { Bound } from './bound.tsx';
import { type CallService, Hint, Notice } from './controls.tsx';
import { Others } from './others.tsx';
import { PageTest } from './page-test.tsx';

const NAMES = new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(SITES.map(({ name }) => name));

export function Popup({ state, port, tabId }: { state: PopupState; port: PortClient<PopupState>; tabId: number }) {
  const { problem, isConnecting, tab, chats } = state;
  const [failure, setFailure] = useState<Failure>();
  const [isTesting, setTesting] = useState(false);
  const call: CallService = (name, input) => {
    setFailure(undefined);
    return port.call(name, input).catch((error) => void setFailure(toClankieError(error).toJSON()));
  };
  const chat = chats.find(({ address }) => address === tab?.address);
  const isLive = !problem && !isConnecting;
  const shown = problem ?? failure;
  return (
    <>
      <header>
        <img src="icon.png" alt="" />
        <h1>Clankie</h1>
        <span class={`pill ${isLive ? 'done' : problem ? 'failed' : ''}`} role="status">
          {isLive ? 'Connected' : problem ? 'Not connected' : 'Connecting'}
        </span>
      </header>
      <main>
        {shown && (
          <Notice tone="bad" title={shown.message}>
            <Hint text={shown.hint} />
          </Notice>
        )}
        {tab?.problem && (
          <Notice tone="bad" title={`This page no longer matches ${tab.site}'s adapter`}>
            <p>{tab.problem} Nothing is typed, and what is owed is kept.</p>
          </Notice>
        )}
        {tab && isTesting ? (
          <PageTest tabId={tabId} site={tab.site} />
        ) : (
          isLive && <Body state={state} chat={chat} call={call} />
        )}
      </main>
      {tab && (
        <footer class="links">
          <button type="button" class="link" onClick={() => setTesting(!isTesting)}>
            {isTesting ? 'Back' : 'Test this page'}
          </button>
          {chat && !isTesting && (
            <button type="button" class="link" onClick={() => call('browser.unbind', { chat: chat.id })}>
              Unbind
            </button>
          )}
        </footer>
      )}
    </>
  );
}

function Body({
  state: { tab, chats, packet, isHeld },
  chat,
  call,
}: {
  state: PopupState;
  chat?: ChatView;
  call: CallService;
}) {
  if (tab && chat) return <Bound chat={chat} wait={isHeld ? 'held' : tab.wait} call={call} />;
  // Binding the new conversation by hand would stop the handoff from completing there.
  if (chats.some(({ handoff }) => handoff?.id === packet)) {
    return (
      <Notice tone="ask" title="A conversation is moving here">
        <p>{tab?.wait && `Just now ${WAIT_REASONS[tab.wait]}. `}The binding follows when its packet is seen.</p>
      </Notice>
    );
  }
  if (tab?.address) return <Bind address={tab.address} call={call} />;
  return (
    <>
      <p class="note">
        {tab
          ? 'Open a conversation, or send a first message. Then it can be bound.'
          : `Open a conversation on ${NAMES}. If this is one, reload it.`}
      </p>
      <Others chats={chats} />
    </>
  );
}
