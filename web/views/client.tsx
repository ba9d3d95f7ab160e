import { useEffect, useState } from 'preact/hooks';
import type { Grant } from '../../src/core/callers.ts';
import { Badge, Progress, Section } from '../components/common.tsx';
import { ViewFrame } from '../components/frame.tsx';
import { type AlertState, readAlerts, turnAlertsOff, turnAlertsOn } from '../state/alerts.ts';
import { hrefOf } from '../state/route.ts';
import { hasGrant, state } from '../state/store.ts';
import { newKey, useChange } from '../state/use-change.ts';

const ALERTS: Record<AlertState, string> = {
  on: 'Alerts are on. They are held back only while you are using this page.',
  off: 'Hear of decisions, and of tasks that end, while this page is closed.',
  blocked: "Notifications are blocked. Allow them in the browser's settings for this site.",
  unsupported: 'This browser has no Web Push here. On an iPhone, add this page to the Home Screen and open it there.',
};

const USES: [Grant, string][] = [
  ['read', 'See the fleet, tasks and terminals'],
  ['agents', 'Tell agents, and revise tasks'],
  ['approve', 'Answer decisions, and land'],
  ['shell', 'Talk to the captain, and type'],
];

export function ClientView() {
  const [alerts, setAlerts] = useState<AlertState>();
  const change = useChange();
  const name = state.snapshot.me?.name;
  useEffect(() => void readAlerts().then(setAlerts), [change.phase]);
  const toggle = () => change.run(newKey(), alerts === 'on' ? turnAlertsOff : turnAlertsOn);
  return (
    <ViewFrame title="This client" back={hrefOf('now')}>
      <Section title="Alerts">
        <div class="card">
          <p role="status">{alerts && ALERTS[alerts]}</p>
          {(alerts === 'on' || alerts === 'off') && (
            <button
              type="button"
              class={alerts === 'off' ? 'primary' : ''}
              disabled={change.phase !== 'idle'}
              onClick={toggle}
            >
              Turn alerts {alerts === 'on' ? 'off' : 'on'}
            </button>
          )}
          <Progress {...change} />
        </div>
      </Section>
      {hasGrant('approve') && (
        <Section title="The Edge">
          <a class="button" href={hrefOf('connectors')}>
            Connectors
          </a>
        </Section>
      )}
      <Section title={`Paired as ${name ?? '…'}`}>
        <div class="card">
          {USES.map(([grant, use]) => (
            <p key={grant} class="bar">
              {use} <Badge tone={hasGrant(grant) ? 'good' : 'quiet'}>{hasGrant(grant) ? grant : `no ${grant}`}</Badge>
            </p>
          ))}
        </div>
        <p class="note">
          To unpair it, run <code>clankie clients revoke {name}</code>.
        </p>
      </Section>
    </ViewFrame>
  );
}
