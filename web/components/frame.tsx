import type { ComponentChildren, Ref } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { describeAge } from '../../src/client/describe.ts';
import { describeStaleness, listUnreachable } from '../../src/client/describe-fleet.ts';
import { reconnect } from '../state/link.ts';
import { state } from '../state/store.ts';
import { Icon } from './icon.tsx';

const FRESH_MS = 15_000;
const MAX_NAMED_MACHINES = 2;

type Props = {
  title: string;
  back?: string;
  tools?: ComponentChildren;
  /** Fixed below the scrolling part, in reach of the thumb. */
  dock?: ComponentChildren;
  scroller?: Ref<HTMLDivElement>;
  children: ComponentChildren;
};

/** The layout of every view: a title, a banner if the data is stale, and a scrolling part. */
export function ViewFrame({ title, back, tools, dock, scroller, children }: Props) {
  const heading = useRef<HTMLHeadingElement>(null);
  // A screen reader then says which view has opened.
  useLayoutEffect(() => heading.current?.focus({ preventScroll: true }), []);
  return (
    <main>
      <header class="top">
        {back && (
          <a class="round" href={back} aria-label="Back">
            <Icon name="back" />
          </a>
        )}
        <h1 ref={heading} tabIndex={-1}>
          {title}
        </h1>
        {tools}
      </header>
      <div role="status">
        <Staleness />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <div class="scroller" ref={scroller} tabIndex={0}>
        <div class="column">{children}</div>
      </div>
      {dock && <div class="dock">{dock}</div>}
    </main>
  );
}

function Staleness() {
  const { link, problem, snapshot } = state;
  const { heardAt, fleet } = snapshot;
  if (link === 'live') {
    const away = fleet ? listUnreachable(fleet) : [];
    if (!fleet?.reason && away.length > 0) {
      const named = away
        .slice(0, MAX_NAMED_MACHINES)
        .map((machine) => `${machine.label} is ${describeStaleness(machine)}.`);
      return (
        <p class="banner">
          <span>
            <strong>{named.join(' ')}</strong>{' '}
            {away.length > MAX_NAMED_MACHINES && `${away.length - MAX_NAMED_MACHINES} more cannot be reached.`}
          </span>
        </p>
      );
    }
    if (!fleet?.reason) return null;
    const age = fleet.stale && fleet.as_of && `Agents are shown as last seen, ${describeAge(fleet.as_of)}.`;
    return (
      <p class="banner">
        <span>
          <strong>{fleet.reason.message}</strong> {age}
        </span>
      </p>
    );
  }
  if (link === 'connecting' && Date.now() - (heardAt ?? Date.now()) < FRESH_MS) return null;
  const why = problem?.message ?? 'Cannot reach Clankie.';
  return (
    <p class="banner">
      <span>
        <strong>{link === 'lost' ? why : 'Catching up.'}</strong> {heardAt && `Last updated ${describeAge(heardAt)}.`}
      </span>
      <button type="button" class="link" onClick={reconnect}>
        Retry
      </button>
    </p>
  );
}
