import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../src/core/errors.ts';
import { Empty, Loading, MissingGrant, Problem } from '../components/common.tsx';
import { Composer } from '../components/composer.tsx';
import { ViewFrame } from '../components/frame.tsx';
import { Icon } from '../components/icon.tsx';
import { Markdown } from '../components/markdown.tsx';
import { MessageView, OwnerMessage } from '../components/messages.tsx';
import { type ChatState, runningTurn } from '../state/chat.ts';
import { hrefOf } from '../state/route.ts';
import { client, hasGrant, state, toast, update } from '../state/store.ts';
import { useButtonChange } from '../state/use-button-change.ts';
import { useQuery } from '../state/use-query.ts';

const PAGE = 30;
const NEAR_END_PX = 80;

export function ChatView({ name }: { name: string }) {
  const chat = state.snapshot.chat?.name === name ? state.snapshot.chat : undefined;
  const scroller = useFollowingScroll();
  const dock = hasGrant('shell') ? (
    <Dock name={name} chat={chat} />
  ) : (
    <MissingGrant grant="shell" to="talk to the captain" />
  );
  return (
    <ViewFrame title="Captain" tools={<Conversations name={name} />} dock={dock} scroller={scroller}>
      {chat ? <Transcript chat={chat} /> : <Loading />}
    </ViewFrame>
  );
}

function Transcript({ chat }: { chat: ChatState }) {
  const { name, messages, hasEarlier, turns, partial, activity } = chat;
  const queued = turns.filter(({ id, state }) => state === 'queued' && !messages.some(({ turn_id }) => turn_id === id));

  async function loadEarlier() {
    const before = messages[0]?.id;
    const page = await client.call('conversation.history', { conversation: name, limit: PAGE, before });
    const now = state.snapshot.chat;
    if (!now || now.messages[0]?.id !== before) return;
    update({}, { chat: { ...now, messages: [...page.messages, ...now.messages], hasEarlier: page.has_earlier } });
  }

  return (
    <>
      {messages.length + turns.length === 0 && <Empty title="Ask the captain">Try “who needs me?”</Empty>}
      {hasEarlier && (
        <button type="button" class="link" onClick={() => loadEarlier().catch((error) => toast(messageOf(error)))}>
          Show earlier messages
        </button>
      )}
      <div class="transcript" role="log" aria-label="Conversation">
        {messages.map((message) => (
          <MessageView key={message.id} message={message} />
        ))}
      </div>
      {/* Outside the log, so that a screen reader hears a reply once, when it is whole. */}
      <div class="transcript">
        {partial && <Markdown text={partial} />}
        {runningTurn(chat) && <p class="thinking">{activity ?? 'Working'}</p>}
        {queued.map(({ id, text, steer }) => (
          <OwnerMessage key={id} text={text} waiting={steer ? 'Steers at its next step' : 'Queued'} />
        ))}
      </div>
    </>
  );
}

function Dock({ name: conversation, chat }: { name: string; chat: ChatState | undefined }) {
  const running = chat && runningTurn(chat);
  const [steers, setSteers] = useState(true);
  const { tap, isBusy, failure } = useButtonChange();
  const stop = (id: string) =>
    tap(`stop ${id}`, (options) => client.call('turn.interrupt', { conversation, id }, options));
  return (
    <Composer
      name={`chat ${conversation}`}
      label={!running ? 'Message the captain' : steers ? 'Steer this turn' : 'Message for after this turn'}
      send={(text, options) => client.call('turn.start', { conversation, text, steer: !!running && steers }, options)}
    >
      <Problem failure={failure} />
      {running && (
        <div class="bar">
          <label class="switch">
            <input type="checkbox" checked={steers} onChange={() => setSteers(!steers)} /> Steer
          </label>
          <button type="button" class="small" disabled={isBusy} onClick={() => stop(running.id)}>
            <Icon name="stop" /> Stop
          </button>
        </div>
      )}
    </Composer>
  );
}

function Conversations({ name }: { name: string }) {
  const { data } = useQuery('conversation.list', {}, ['conversation.']);
  const names = [...new Set(['main', name, ...(data?.conversations.map((each) => each.name) ?? [])])];
  if (names.length === 1) return null;
  return (
    <select
      aria-label="Conversation"
      value={name}
      onChange={({ currentTarget }) => location.assign(hrefOf('chat', currentTarget.value))}
    >
      {names.map((each) => (
        <option key={each}>{each}</option>
      ))}
    </select>
  );
}

/** Stays at the end as it grows, unless the owner has scrolled up to read. */
function useFollowingScroll() {
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const box = scroller.current;
    if (!box?.firstElementChild) return;
    let isFollowing = true;
    let lastTop = 0;
    box.onscroll = () => {
      const isNearEnd = box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END_PX;
      isFollowing = isNearEnd || (isFollowing && box.scrollTop >= lastTop);
      lastTop = box.scrollTop;
    };
    const growth = new ResizeObserver(() => isFollowing && box.scrollTo(0, box.scrollHeight));
    for (const element of [box, box.firstElementChild]) growth.observe(element);
    return () => growth.disconnect();
  }, []);
  return scroller;
}
