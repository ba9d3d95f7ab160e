import { useState } from 'preact/hooks';
import { describeAge } from '../../src/client/describe.ts';
import type { Output } from '../../src/client/types.ts';
import { limits } from '../../src/core/limits.ts';
import { clip, escapeControls } from '../../src/core/text.ts';
import { Empty, ExternalLink, Loading, Progress, Section } from '../components/common.tsx';
import { ViewFrame } from '../components/frame.tsx';
import { hrefOf } from '../state/route.ts';
import { client, hasGrant } from '../state/store.ts';
import { useButtonChange } from '../state/use-button-change.ts';
import { useQuery } from '../state/use-query.ts';

const FOLDED = 300;

type Item = Output<'inbox.list'>['items'][number];

export function InboxView() {
  const [all, setAll] = useState(false);
  const { data, failure } = useQuery('inbox.list', { all }, ['inbox.', 'task.added']);
  const { data: recent } = useQuery('task.list', { limit: 20 }, ['task.added']);
  const repos = [...new Set(recent?.tasks.map(({ repo }) => repo))];
  const tools = hasGrant('shell') && (
    <a class="button small" href={hrefOf('chat', 'linear-inbox')}>
      Ask about these
    </a>
  );
  return (
    <ViewFrame title="Inbox" tools={tools}>
      {!data && <Loading failure={failure} />}
      {data?.items.length === 0 && <Empty title="Nothing unread">Events from Linear show up here.</Empty>}
      {data && data.items.length > 0 && (
        <Section title={`${data.unread} unread from Linear`}>
          {data.items.map((item) => (
            <ItemCard key={item.id} item={item} repos={repos} />
          ))}
        </Section>
      )}
      {data?.items.length === limits.inboxListed && (
        <p class="note">
          These are the newest {limits.inboxListed}. For older ones, run{' '}
          <code>{`clankie inbox${all ? ' --all' : ''} --offset ${limits.inboxListed}`}</code>.
        </p>
      )}
      <label class="switch">
        <input type="checkbox" checked={all} onChange={() => setAll(!all)} /> Show what is read
      </label>
      <datalist id="repos">
        {repos.map((repo) => (
          <option key={repo} value={repo} />
        ))}
      </datalist>
    </ViewFrame>
  );
}

function ItemCard({ item, repos }: { item: Item; repos: string[] }) {
  const { id, at, type, action, title, body, url, actor, acknowledged_at, task_id } = item;
  const { tap, isBusy, ...change } = useButtonChange();
  const [repo, setRepo] = useState<string>();
  const [isUnfolded, setUnfolded] = useState(false);
  // An agent gets the whole text, so the owner sees the whole text first.
  const isWhole = isUnfolded || repo !== undefined || body.length <= FOLDED;
  const acknowledge = () => tap(`read ${id}`, (options) => client.call('inbox.acknowledge', { ids: [id] }, options));
  function makeTask(event: Event, repo: string) {
    event.preventDefault();
    void tap(`task ${id}`, async (options) => {
      location.hash = hrefOf('tasks', (await client.call('inbox.task', { id, repo }, options)).id);
    });
  }
  return (
    <article class="card">
      <p class="meta">
        <span>{escapeControls([type, action, actor].filter(Boolean).join(' · '))}</span>
        <time dateTime={at}>{describeAge(at)}</time>
      </p>
      <h3>
        <ExternalLink href={url ?? ''}>{escapeControls(title)}</ExternalLink>
      </h3>
      {body && <p class="plain">{escapeControls(isWhole ? body : clip(body, FOLDED))}</p>}
      {!isWhole && (
        <button type="button" class="link" onClick={() => setUnfolded(true)}>
          Show all
        </button>
      )}
      {repo === undefined ? (
        <div class="actions">
          {hasGrant('agents') && !acknowledged_at && (
            <button type="button" disabled={isBusy} onClick={acknowledge}>
              Mark as read
            </button>
          )}
          {task_id && <a href={hrefOf('tasks', task_id)}>See {task_id}</a>}
          {hasGrant('approve') && !task_id && (
            <button type="button" onClick={() => setRepo(repos[0] ?? '')}>
              Make a task
            </button>
          )}
        </div>
      ) : (
        <form class="actions" onSubmit={(event) => makeTask(event, repo)}>
          <input
            aria-label="Repository"
            placeholder="~/path/to/repository"
            list="repos"
            autocapitalize="none"
            required
            value={repo}
            onInput={({ currentTarget }) => setRepo(currentTarget.value)}
          />
          <button type="submit" class="primary" disabled={isBusy}>
            Start
          </button>
        </form>
      )}
      <Progress {...change} />
    </article>
  );
}
