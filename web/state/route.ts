import { useLayoutEffect, useState } from 'preact/hooks';

export type PageRoute = { view: string; id: string | undefined };

export const hrefOf = (view: string, id?: string): string => `#/${view}${id ? `/${encodeURIComponent(id)}` : ''}`;

export function useRoute(): PageRoute {
  const [route, setRoute] = useState(readRoute);
  useLayoutEffect(() => {
    const follow = () => setRoute(readRoute());
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  return route;
}

function readRoute(): PageRoute {
  const [, view = '', id] = /^#\/([^/]*)(?:\/(.+))?/.exec(location.hash) ?? [];
  try {
    return { view, id: id && decodeURIComponent(id) };
  } catch {
    return { view, id };
  }
}
