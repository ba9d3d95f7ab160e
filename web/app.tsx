import { useEffect } from 'preact/hooks';
import { Icon, type IconName } from './components/icon.tsx';
import { subscribe } from './state/link.ts';
import { hrefOf, type PageRoute, useRoute } from './state/route.ts';
import { state, useStore } from './state/store.ts';
import { useQuery } from './state/use-query.ts';
import { AgentView } from './views/agent.tsx';
import { ChatView } from './views/chat.tsx';
import { ClientView } from './views/client.tsx';
import { ConnectorsView } from './views/connectors.tsx';
import { InboxView } from './views/inbox.tsx';
import { FleetView, TasksView } from './views/lists.tsx';
import { DecisionView, NowView } from './views/now.tsx';
import { PairView } from './views/pair.tsx';
import { TaskView } from './views/task.tsx';

export function App() {
  useStore();
  const route = useRoute();
  const waiting = state.snapshot.decisions?.length ?? 0;
  const conversation = (route.view === 'chat' && route.id) || 'main';
  useEffect(() => subscribe({ conversation }), [conversation]);
  useEffect(() => {
    document.title = waiting > 0 ? `(${waiting}) Clankie` : 'Clankie';
    navigator.setAppBadge?.(waiting).catch(() => {});
  }, [waiting]);

  if (!state.token) return <PairView />;
  return (
    <div class="app" key={state.token} data-link={state.link}>
      <Tabs view={route.view} waiting={waiting} />
      <View key={hrefOf(route.view, route.id)} {...route} />
      <div class="toasts" role="status">
        {state.toast && <p>{state.toast.text}</p>}
        <span class="unseen">{waiting > 0 && `Decisions waiting: ${waiting}`}</span>
      </div>
    </div>
  );
}

function View({ view, id }: PageRoute) {
  if (view === 'chat') return <ChatView name={id ?? 'main'} />;
  if (view === 'fleet') return id ? <AgentView terminalId={id} /> : <FleetView />;
  if (view === 'tasks') return id ? <TaskView id={id} /> : <TasksView />;
  if (view === 'inbox') return <InboxView />;
  if (view === 'connectors') return <ConnectorsView />;
  if (view === 'client') return <ClientView />;
  return view === 'decisions' && id ? <DecisionView id={id} /> : <NowView />;
}

function Tabs({ view, waiting }: { view: string; waiting: number }) {
  const { data: inbox } = useQuery('inbox.list', {}, ['inbox.']);
  const current = ['chat', 'fleet', 'tasks', 'inbox'].includes(view) ? view : 'now';
  const tab = (name: IconName, label: string, count = 0) => (
    <a href={hrefOf(name)} aria-current={name === current ? 'page' : undefined}>
      <Icon name={name} />
      {label}
      {count > 0 && <span class={`count ${name}`}>{count > 99 ? '99+' : count}</span>}
    </a>
  );
  return (
    <nav aria-label="Views">
      <p class="brand">
        <img src="/page/icon.svg" alt="" /> Clankie
      </p>
      {tab('now', 'Now', waiting)}
      {tab('chat', 'Captain')}
      {tab('fleet', 'Fleet')}
      {tab('tasks', 'Tasks')}
      {inbox && (inbox.configured || inbox.items.length > 0) && tab('inbox', 'Inbox', inbox.unread)}
    </nav>
  );
}
