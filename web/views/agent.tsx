import { useState } from 'preact/hooks';
import { describeInterrupt, describeReceipt } from '../../src/client/describe.ts';
import type { Agent } from '../../src/client/types.ts';
import { ClankieError } from '../../src/core/errors.ts';
import { baseName, Empty, Loading, MissingGrant, Progress, Section, TerminalText } from '../components/common.tsx';
import { Composer } from '../components/composer.tsx';
import { DecisionCard } from '../components/decision-card.tsx';
import { ViewFrame } from '../components/frame.tsx';
import { Markdown } from '../components/markdown.tsx';
import { AgentBadge, nameOf, TaskRows } from '../components/rows.tsx';
import { readDraft, useDraft, writeDraft } from '../state/drafts.ts';
import { hrefOf } from '../state/route.ts';
import { client, hasGrant, state, toast } from '../state/store.ts';
import { useButtonChange } from '../state/use-button-change.ts';
import { useQuery } from '../state/use-query.ts';
import { LiveTerminal } from '../terminal/live-terminal.tsx';

/** An agent is identified by its terminal, since pane ids are reused. */
export function AgentView({ terminalId }: { terminalId: string }) {
  const { fleet, decisions = [], tasks = [] } = state.snapshot;
  const agent = fleet?.agents.find(({ terminal_id }) => terminal_id === terminalId);
  if (!agent) return <Absent terminalId={terminalId} />;
  const asked = decisions.filter(({ ref }) => ref === agent.ref);
  const own = tasks.filter(({ ref }) => ref === agent.ref);
  const dock = hasGrant('agents') ? <Tell agent={agent} /> : <MissingGrant grant="agents" to="tell it something" />;
  return (
    <ViewFrame title={nameOf(agent)} back={hrefOf('fleet')} tools={<AgentBadge agent={agent} />} dock={dock}>
      <p class="note">{[agent.kind, baseName(agent.cwd), agent.ref].filter(Boolean).join(' · ')}</p>
      {own.length > 0 && <TaskRows tasks={own} />}
      {asked.length > 0 && (
        <Section title="Needs you">
          {asked.map((decision, position) => (
            <DecisionCard key={decision.id} decision={decision} position={position} />
          ))}
        </Section>
      )}
      <LastAnswer agent={agent} />
      <Section title="Terminal">
        <LiveTerminal terminalId={terminalId} />
      </Section>
    </ViewFrame>
  );
}

function Absent({ terminalId }: { terminalId: string }) {
  const draft = useDraft(`tell ${terminalId}`);
  const title = state.snapshot.fleet?.reachable
    ? 'This agent has left the fleet'
    : 'This agent cannot be seen just now';
  return (
    <ViewFrame title="Agent" back={hrefOf('fleet')}>
      {state.link === 'live' ? <Empty title={title} /> : <Loading />}
      {draft && (
        <Section title="You had written">
          <p class="card plain">{draft.text}</p>
        </Section>
      )}
    </ViewFrame>
  );
}

function LastAnswer({ agent }: { agent: Agent }) {
  const { data } = useQuery('peek', { target: agent.ref }, ['prompt.ended'], agent.since);
  const { answer, error } = data?.last_turn ?? {};
  if (!answer && !error) return null;
  return (
    <Section title="Last answer">
      <div class="card">
        {answer && <Markdown text={answer} />}
        {error && <TerminalText text={error} />}
      </div>
    </Section>
  );
}

function Tell({ agent }: { agent: Agent }) {
  const [sent, setSent] = useState<{ id: string; text: string }>();
  const draftName = `tell ${agent.terminal_id}`;
  const { tap, isBusy, ...change } = useButtonChange();
  const target = agent.ref;
  const interrupt = () =>
    tap(`interrupt ${agent.terminal_id} ${agent.since}`, async (options) =>
      toast(describeInterrupt(await client.call('interrupt', { target }, options))),
    );
  function putBack() {
    writeDraft(draftName, [sent?.text, readDraft(draftName)?.text].filter(Boolean).join('\n\n'));
    setSent(undefined);
  }
  return (
    <Composer
      name={draftName}
      label={`Tell ${nameOf(agent)}`}
      send={async (text, options) => {
        // With no link, the ref may by now be another agent's.
        if (state.link !== 'live') await requireSameAgent(agent, options.signal);
        // The receipt is followed from here, so there is no need to wait for delivery.
        const { id } = await client.call('tell', { target, text, wait: true, timeout: 0.2 }, options);
        setSent({ id, text });
      }}
    >
      <Progress {...change} />
      <div role="status">{sent && <Receipt key={sent.id} id={sent.id} name={nameOf(agent)} putBack={putBack} />}</div>
      {agent.status === 'working' && (
        <div class="bar">
          <span class="note">A message waits until it is idle.</span>
          <button type="button" class="small" disabled={isBusy} onClick={interrupt}>
            Interrupt
          </button>
        </div>
      )}
    </Composer>
  );
}

async function requireSameAgent({ ref, terminal_id }: Agent, signal: AbortSignal): Promise<void> {
  const { agents } = await client.call('fleet', {}, { signal });
  if (agents.some((agent) => agent.ref === ref && agent.terminal_id === terminal_id)) return;
  throw new ClankieError('target_not_found', 'That agent has moved or left.');
}

function Receipt({ id, name, putBack }: { id: string; name: string; putBack(): void }) {
  const { data } = useQuery('receipt.show', { id }, ['receipt.', 'prompt.']);
  const { tap, isBusy, ...change } = useButtonChange();
  if (!data || !('ref' in data)) return null;
  const cancel = () => tap(`cancel ${id}`, (options) => client.call('prompt.cancel', { id }, options));
  return (
    <>
      <p class="note">
        {describeReceipt({ ...data, ref: name })}{' '}
        {data.delivery_state === 'queued' && (
          <button type="button" class="link" disabled={isBusy} onClick={cancel}>
            Cancel it
          </button>
        )}
        {data.delivery_state === 'not_delivered' && (
          <button type="button" class="link" onClick={putBack}>
            Put it back in the box
          </button>
        )}
      </p>
      <Progress {...change} />
    </>
  );
}
