import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Failure } from '../../src/core/errors.ts';
import { MissingGrant, Problem } from '../components/common.tsx';
import { reconnect, subscribe, terminalItems } from '../state/link.ts';
import { hasGrant, state } from '../state/store.ts';
import type { Emulator } from './emulator.ts';
import { createKeySender, KEYS } from './typing.ts';

const NOT_LOADED: Failure = { code: 'service_lost', message: 'The terminal did not load.', hint: 'Reload the page.' };

export function LiveTerminal({ terminalId }: { terminalId: string }) {
  const [isOpen, setOpen] = useState(false);
  if (isOpen) return <OpenTerminal terminalId={terminalId} onClose={() => setOpen(false)} />;
  return (
    <button type="button" onClick={() => setOpen(true)}>
      Watch it live
    </button>
  );
}

function OpenTerminal({ terminalId, onClose }: { terminalId: string; onClose(): void }) {
  const box = useRef<HTMLDivElement>(null);
  const [emulator, setEmulator] = useState<Emulator>();
  const [failure, setFailure] = useState<Failure>();
  const [isTyping, setTyping] = useState(false);
  const [isZoomed, setZoomed] = useState(false);
  const [isShowing, setShowing] = useState(false);
  const isHerdrThere = state.snapshot.fleet?.agents.find((agent) => agent.terminal_id === terminalId)?.stale === false;
  const isLive = isShowing && isHerdrThere && state.link === 'live';
  const fail = (why: Failure) => {
    setFailure(why);
    setTyping(false);
  };
  const type = useMemo(() => createKeySender(terminalId, fail), [terminalId]);

  useEffect(() => {
    const unmounted = new AbortController();
    import('./emulator.ts').then(
      async ({ openEmulator }) => {
        if (unmounted.signal.aborted || !box.current) return;
        const opened = openEmulator(box.current, type);
        setEmulator(opened);
        subscribe({ terminal_id: terminalId });
        await terminalItems.listen(unmounted.signal, ({ part, data }) => {
          setShowing(part === 'terminal');
          if (part === 'terminal_ended') return fail(data);
          if (data.full) setFailure(undefined);
          opened.draw(data);
        });
        opened.close();
      },
      () => fail(NOT_LOADED),
    );
    return () => {
      unmounted.abort();
      subscribe({ terminal_id: undefined });
    };
  }, [terminalId]);
  useEffect(() => emulator?.set({ isTyping, isZoomed }), [emulator, isTyping, isZoomed]);
  // If the view ended because herdr was lost, restart it when herdr returns.
  const isHerdrBack = isHerdrThere && /^(herdr|machine)_/.test(failure?.code ?? '');
  useEffect(() => void (isHerdrBack && reconnect()), [isHerdrBack]);
  // An agent's latest output is at the bottom of its screen.
  useEffect(() => void (isShowing && box.current?.scrollIntoView({ block: 'nearest' })), [isShowing]);
  // Nobody should type at a screen that has stopped moving.
  useEffect(() => void (isLive || setTyping(false)), [isLive]);

  return (
    <>
      <div class="bar">
        {hasGrant('shell') && (
          <label class="switch">
            <input type="checkbox" checked={isTyping} disabled={!isLive} onChange={() => setTyping(!isTyping)} /> Typing
          </label>
        )}
        <label class="switch">
          <input type="checkbox" checked={isZoomed} onChange={() => setZoomed(!isZoomed)} /> Zoom
        </label>
        <button type="button" class="small" onClick={onClose}>
          Close
        </button>
      </div>
      {/* Without herdr, the banner says it better. */}
      {isHerdrThere && <Problem failure={failure} />}
      <div class={isTyping ? 'live-terminal typing' : 'live-terminal'}>
        <div ref={box} />
      </div>
      {isTyping && (
        <div class="keys">
          {KEYS.map(({ key, label, bytes }) => (
            <button
              key={key}
              type="button"
              aria-label={/^\w/.test(label) ? undefined : key}
              // The focus stays where it is, and with it the phone's keyboard.
              onMouseDown={(event) => event.preventDefault()}
              onClick={() => type(bytes)}
            >
              {label}
            </button>
          ))}
        </div>
      )}
      {isTyping && <p class="note">Tap the screen to type. Keys go straight to the agent.</p>}
      {!hasGrant('shell') && <MissingGrant grant="shell" to="type here" />}
    </>
  );
}
