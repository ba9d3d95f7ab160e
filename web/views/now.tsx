import { describeAge } from '../../src/client/describe.ts';
import { listUnreachable } from '../../src/client/describe-fleet.ts';
import { stateOf } from '../../src/core/agent-states.ts';
import { oneLine } from '../../src/core/text.ts';
import { Empty, Loading, Section } from '../components/common.tsx';
import { DecisionCard } from '../components/decision-card.tsx';
import { ViewFrame } from '../components/frame.tsx';
import { Icon } from '../components/icon.tsx';
import { AgentRows, TaskRows } from '../components/rows.tsx';
import { isReady } from '../components/task-groups.ts';
import { hrefOf } from '../state/route.ts';
import { state } from '../state/store.ts';
import { useQuery } from '../state/use-query.ts';

const FAILED_WITHIN_MS = 86_400_000;
const MAX_AGENTS = 6;

/** What needs the owner, first. */
export function NowView() {
  const { decisions, tasks = [], fleet, chat } = state.snapshot;
  const { data } = useQuery('task.list', { state: 'failed', limit: 5 }, ['task.']);
  const failed = data?.tasks.filter(({ updated_at }) => Date.now() - Date.parse(updated_at) < FAILED_WITHIN_MS) ?? [];
  const ended = [...tasks.filter((task) => isReady(task) && !task.decision_id), ...failed];
  const active = fleet?.agents.filter((agent) => ['working', 'checking', 'done'].includes(stateOf(agent))) ?? [];
  const reply = chat?.name === 'main' ? chat.messages.findLast(({ role }) => role === 'captain') : undefined;
  const isSure = state.link === 'live' && fleet?.reachable && listUnreachable(fleet).length === 0;
  const tools = (
    <a class="round" href={hrefOf('client')} aria-label="Alerts and this client">
      <Icon name="bell" />
    </a>
  );
  return (
    <ViewFrame title="Now" tools={tools}>
      {!decisions && <Loading />}
      {decisions && decisions.length > 0 && (
        <Section title="Needs you">
          {decisions.map((decision, position) => (
            <DecisionCard key={decision.id} decision={decision} position={position} />
          ))}
        </Section>
      )}
      {decisions?.length === 0 && ended.length === 0 && (
        <Empty title={isSure ? 'Nothing needs you' : 'Nothing needed you when last seen'}>
          Questions from your agents, and work that is ready to land, show up here.
        </Empty>
      )}
      {ended.length > 0 && (
        <Section title="To review">
          <TaskRows tasks={ended} />
          {data?.truncated && failed.length > 0 && <a href={hrefOf('tasks')}>All {data.total} failed tasks</a>}
        </Section>
      )}
      {reply && (
        <Section title="Captain">
          <a class="card quote" href={hrefOf('chat')}>
            <span>{excerpt(reply.text)}</span>
            <time dateTime={reply.at}>{describeAge(reply.at)}</time>
          </a>
        </Section>
      )}
      {active.length > 0 && (
        <Section title="Fleet">
          <AgentRows agents={active.slice(0, MAX_AGENTS)} />
          {active.length > MAX_AGENTS && <a href={hrefOf('fleet')}>All {fleet?.agents.length} agents</a>}
        </Section>
      )}
    </ViewFrame>
  );
}

/** The start of a reply as plain words, since a link cannot hold links or a table. */
function excerpt(markdown: string): string {
  const prose = markdown.slice(0, 600).replace(/^(\||```).*|^#+ |\*\*|`/gm, '');
  return oneLine(prose.replace(/\[([^[\]]*)\]\([^()]*\)/g, '$1'), 240) || 'Read the reply';
}

/** Where a tap on an alert leads. */
export function DecisionView({ id }: { id: string }) {
  const decision = state.snapshot.decisions?.find((each) => each.id === id);
  return (
    <ViewFrame title="Decision" back={hrefOf('now')}>
      {decision ? (
        <Section title="Needs you">
          <DecisionCard decision={decision} />
        </Section>
      ) : state.link === 'live' ? (
        <Empty title="This is no longer being asked">
          <a href={hrefOf('now')}>See what needs you now</a>
        </Empty>
      ) : (
        <Loading />
      )}
    </ViewFrame>
  );
}
