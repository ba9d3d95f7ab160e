import { useLayoutEffect, useReducer } from 'preact/hooks';
import type { Decision, Fleet, Output, TaskSummary } from '../../src/client/types.ts';
import { WebClient } from '../../src/client/web-client.ts';
import type { Grant } from '../../src/core/callers.ts';
import type { Failure } from '../../src/core/errors.ts';
import { Topic } from '../../src/core/topic.ts';
import type { Chat } from './chat.ts';
import { keep, recall } from './storage.ts';

export type Item = Output<'page.watch'>;

/** What the service last said. It is kept, so that the page has something to show with no network. */
type Picture = {
  heardAt?: number;
  cursor?: number;
  me?: { name: string; grants: Grant[] };
  fleet?: Fleet;
  decisions?: Decision[];
  tasks?: TaskSummary[];
  paused?: boolean;
  chat?: Chat;
};

type State = {
  token: string | undefined;
  link: 'connecting' | 'live' | 'lost' | 'revoked';
  /** Why the link is lost, if the service said. */
  problem?: Failure;
  pairing?: 'busy' | Failure;
  toast?: { text: string };
  picture: Picture;
};

const TOAST_MS = 5000;

export const state: State = { token: recall('token'), link: 'connecting', picture: recall('picture') ?? {} };
export const client = new WebClient('', () => state.token);
const changed = new Topic();
/** The type of each journal event, or `*` when some were skipped. */
export const happened = new Topic<string>();

export function update(news: Partial<State>, seen?: Picture): void {
  Object.assign(state, news);
  if (seen) state.picture = { ...state.picture, ...seen };
  changed.publish();
}

export const savePicture = (): void => keep('picture', state.token && state.picture);

export const may = (grant: Grant): boolean => state.picture.me?.grants.includes(grant) ?? false;

export function toast(text: string): void {
  const shown = { text };
  update({ toast: shown });
  setTimeout(() => state.toast === shown && update({ toast: undefined }), TOAST_MS);
}

/** Draws the component again at each change, and now and then so that ages stay true. */
export function useStore(): void {
  const [, redraw] = useReducer((count: number, _: unknown) => count + 1, 0);
  useLayoutEffect(() => {
    const gone = new AbortController();
    void changed.listen(gone.signal, redraw);
    const timer = setInterval(redraw, 10_000);
    return () => {
      gone.abort();
      clearInterval(timer);
    };
  }, []);
}
