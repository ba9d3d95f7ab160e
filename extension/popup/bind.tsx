import { useEffect, useState } from 'preact/hooks';
import type { Output } from '../../src/client/types.ts';
import { type CallService, Hint } from './controls.tsx';

export function Bind({ address, call }: { address: string; call: CallService }) {
  const [workspaces, setWorkspaces] = useState<Output<'browser.workspaces'>['workspaces']>();
  useEffect(() => void call('browser.workspaces', {}).then((found) => setWorkspaces(found?.workspaces ?? [])), []);
  return (
    <section>
      <h2>Bind this conversation to a workspace</h2>
      {workspaces?.length === 0 && <Hint text="No workspace was found. Open one in herdr, or run `clankie status`." />}
      {!workspaces && <p class="note">Looking for workspaces.</p>}
      <ul class="rows">
        {workspaces?.map(({ ref, label, machine, roots }) => (
          <li key={ref}>
            <span>
              <b>{label ?? ref}</b>
              {machine !== 'local' && ` on ${machine}`}
              <small>{[ref, ...roots.slice(0, 3).map((root) => root.split('/').at(-1))].join(' · ')}</small>
            </span>
            <button
              type="button"
              class="small primary"
              aria-label={`Bind to ${label ?? ref}${machine === 'local' ? '' : ` on ${machine}`}`}
              onClick={() => call('browser.bind', { address, workspace: ref })}
            >
              Bind
            </button>
          </li>
        ))}
      </ul>
      <p class="note">Nothing is sent until you turn it on.</p>
    </section>
  );
}
