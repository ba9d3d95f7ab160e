import { useState } from 'preact/hooks';
import { describeMachine, hasRemoteMachines } from '../../src/client/describe-fleet.ts';
import { describeCounts, stateOf } from '../../src/core/agent-states.ts';
import { Empty, Loading, Problem, Section } from '../components/common.tsx';
import { ViewFrame } from '../components/frame.tsx';
import { AgentRows, describeWork, nameOf, TaskRows } from '../components/rows.tsx';
import { groupTasks } from '../components/task-groups.ts';
import { state } from '../state/store.ts';
import { useQuery } from '../state/use-query.ts';

const FILTER_FROM = 12;

export function FleetView() {
  const { fleet } = state.snapshot;
  const [filter, setFilter] = useState('');
  const agents = fleet?.agents.filter((agent) =>
    [nameOf(agent), agent.workspace, stateOf(agent), describeWork(agent)]
      .join(' ')
      .toLowerCase()
      .includes(filter.toLowerCase()),
  );
  return (
    <ViewFrame title="Fleet">
      {!fleet && <Loading />}
      {fleet && (fleet.agents.length >= FILTER_FROM || filter) && (
        <input
          type="search"
          aria-label="Find an agent"
          placeholder="Find an agent"
          onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        />
      )}
      {fleet?.agents.length === 0 &&
        (fleet.reachable ? (
          <Empty title="No agents">Start one in herdr, or ask the captain to hand out a task.</Empty>
        ) : (
          <Problem failure={fleet.reason} />
        ))}
      {fleet && agents && fleet.agents.length > 0 && (
        <Section title={describeCounts(fleet.agents, ' · ')}>
          {agents.length > 0 ? <AgentRows agents={agents} /> : <p class="note">None matches.</p>}
        </Section>
      )}
      {fleet && hasRemoteMachines(fleet) && (
        <Section title="Machines">
          {fleet.machines.map((machine) => (
            <p key={machine.id} class="note">
              <strong>{machine.label}</strong>: {describeMachine(machine)}. {machine.reason?.message}
            </p>
          ))}
        </Section>
      )}
    </ViewFrame>
  );
}

export function TasksView() {
  const { tasks: followed = [], paused } = state.snapshot;
  const { data, failure } = useQuery('task.list', {}, ['task.']);
  return (
    <ViewFrame title="Tasks">
      {paused && <p class="note">Clankie is paused, so queued tasks and wakes are held.</p>}
      {Object.entries(groupTasks(followed, data?.tasks ?? [])).map(
        ([title, tasks]) =>
          tasks.length > 0 && (
            <Section key={title} title={title}>
              <TaskRows tasks={tasks} />
            </Section>
          ),
      )}
      {data?.truncated && (
        <p class="note">
          Only the newest {data.tasks.length} of {data.total} are sure to be here. For older ones, run{' '}
          <code>clankie task list --limit 1000</code>.
        </p>
      )}
      {!data && <Loading failure={failure} />}
      {data?.tasks.length === 0 && (
        <Empty title="No tasks yet">Tell the captain what to do, and in which repository.</Empty>
      )}
    </ViewFrame>
  );
}
