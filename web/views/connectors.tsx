import { useState } from 'preact/hooks';
import { describeAge } from '../../src/client/describe.ts';
import type { Output } from '../../src/client/types.ts';
import { GRANTS, type Grant } from '../../src/core/callers.ts';
import { CodeInput, Loading, MissingGrant, Progress, Section } from '../components/common.tsx';
import { ViewFrame } from '../components/frame.tsx';
import { hrefOf } from '../state/route.ts';
import { client, hasGrant, toast } from '../state/store.ts';
import { useButtonChange } from '../state/use-button-change.ts';
import { newKey, useChange } from '../state/use-change.ts';
import { useQuery } from '../state/use-query.ts';

type ConnectorRequest = Output<'edge.request'> & { code: string };

const USES: Record<Grant, string> = {
  read: 'See the fleet and terminals',
  files: 'Read and edit projects',
  agents: 'Prompt agents',
  approve: 'Answer decisions, and land',
  shell: 'Run anything as you',
};

/** The Edge's connectors. A new one is found by its code, so nobody else can put a request before the owner. */
export function ConnectorsView() {
  return (
    <ViewFrame title="Connectors" back={hrefOf('client')}>
      {hasGrant('approve') ? <Connectors /> : <MissingGrant grant="approve" to="see to connectors" />}
    </ViewFrame>
  );
}

function Connectors() {
  const [request, setRequest] = useState<ConnectorRequest>();
  const [answers, setAnswers] = useState(0);
  const { data, failure } = useQuery('edge.connectors', {}, [], String(answers));
  function onAnswer(words: string) {
    toast(words);
    setRequest(undefined);
    setAnswers(answers + 1);
  }
  if (!data) return <Loading failure={failure} />;
  return (
    <>
      <Section title="Let one in">
        {request ? <Request request={request} onAnswer={onAnswer} /> : <CodeForm onFound={setRequest} />}
      </Section>
      {data.connectors.length > 0 && (
        <Section title="Connected">
          {data.connectors.map((connector) => (
            <Connector key={connector.id} {...connector} onAnswer={onAnswer} />
          ))}
        </Section>
      )}
    </>
  );
}

function CodeForm({ onFound }: { onFound(request: ConnectorRequest): void }) {
  const [code, setCode] = useState('');
  const change = useChange();
  function submit(event: Event) {
    event.preventDefault();
    void change.run(newKey(), async ({ signal }) =>
      onFound({ ...(await client.call('edge.request', { code }, { signal })), code }),
    );
  }
  return (
    <form class="card" onSubmit={submit}>
      <label for="code">The code on the Edge's consent page</label>
      <CodeInput id="code" autocomplete="off" code={code} setCode={setCode} />
      <button type="submit" class="primary" disabled={change.phase !== 'idle'}>
        Find
      </button>
      <Progress {...change} />
    </form>
  );
}

type Answering = { onAnswer(words: string): void };

function Request({
  request: { code, client_name, redirect_host },
  onAnswer,
}: Answering & { request: ConnectorRequest }) {
  const [grants, setGrants] = useState<Grant[]>(['read']);
  const { tap, isBusy, ...change } = useButtonChange();
  const toggle = (grant: Grant) => setGrants(GRANTS.filter((each) => grants.includes(each) !== (each === grant)));
  const approve = () =>
    tap(`approve ${code} ${grants}`, async (options) =>
      onAnswer(`Approved ${(await client.call('edge.approve', { code, grants }, options)).name}`),
    );
  const deny = () =>
    tap(`deny ${code}`, (options) => client.call('edge.deny', { code }, options).then(() => onAnswer('Denied')));
  return (
    <div class="card">
      <h3>
        “<bdi>{client_name}</bdi>” asks to use your computers
      </h3>
      <p>
        It chose that name itself. Access will go to <strong>{redirect_host}</strong>.
      </p>
      {GRANTS.filter(hasGrant).map((grant) => (
        <label key={grant} class="switch">
          <input type="checkbox" checked={grants.includes(grant)} onChange={() => toggle(grant)} />
          {USES[grant]}
        </label>
      ))}
      {!GRANTS.every(hasGrant) && <p class="note">This page can give only the grants that it has.</p>}
      <div class="actions">
        <button type="button" disabled={isBusy} onClick={deny}>
          Deny
        </button>
        <button type="button" class="primary" disabled={isBusy || grants.length === 0} onClick={approve}>
          Approve
        </button>
      </div>
      <Progress {...change} />
    </div>
  );
}

function Connector({ id, name, redirect_host, grants, last_used_at, onAnswer }: Answering & Output<'edge.approve'>) {
  const { tap, isBusy, ...change } = useButtonChange();
  const disconnect = () =>
    tap(`disconnect ${id}`, (options) =>
      client.call('edge.disconnect', { connector: id }, options).then(() => onAnswer(`Disconnected ${name}`)),
    );
  return (
    <div class="card">
      <h3>{name}</h3>
      <p class="note">
        {redirect_host} · {grants.join(', ')} · {last_used_at ? `used ${describeAge(last_used_at)}` : 'never used'}
      </p>
      <button type="button" disabled={isBusy} onClick={disconnect}>
        Disconnect
      </button>
      <Progress {...change} />
    </div>
  );
}
