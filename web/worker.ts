// The service worker: it opens the page with no network, and shows alerts. It never sees or keeps a call's data.

type Notice = { title: string; body: string; tag: string; url: string };
type ExtendableEvent = { waitUntil(work: Promise<unknown>): void };
type Events = {
  install: ExtendableEvent;
  activate: ExtendableEvent;
  fetch: ExtendableEvent & { request: Request; respondWith(response: Promise<Response>): void };
  push: ExtendableEvent & { data: { json(): Notice } | null };
  notificationclick: ExtendableEvent & { notification: Notification };
};
type OpenPage = { postMessage(message: unknown): void; focus(): Promise<unknown> };

// TypeScript's types for workers cannot share a project with those for pages.
declare const self: {
  addEventListener<Type extends keyof Events>(type: Type, listener: (event: Events[Type]) => void): void;
  skipWaiting(): Promise<void>;
  registration: ServiceWorkerRegistration;
  clients: { matchAll(options: object): Promise<OpenPage[]>; openWindow(url: string): Promise<unknown> };
};
/** The files of a first load. The build fills this in. */
declare const SHELL: string[];

const CACHE = SHELL.join();
const TIMEOUT_MS = 3000;

self.addEventListener('install', (event) => {
  event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll(SHELL).then(() => self.skipWaiting())));
});

self.addEventListener('activate', (event) => {
  const dropOld = (names: string[]) => Promise.all(names.map((name) => name !== CACHE && caches.delete(name)));
  event.waitUntil(caches.keys().then(dropOld));
});

self.addEventListener('fetch', (event) => {
  const { pathname } = new URL(event.request.url);
  if (event.request.method === 'GET' && SHELL.includes(pathname)) event.respondWith(load(pathname));
});

self.addEventListener('push', (event) => {
  const { title = 'Clankie', body, tag, url } = event.data?.json() ?? {};
  event.waitUntil(self.registration.showNotification(title, { body, tag, data: { url }, icon: '/page/icon-192.png' }));
});

self.addEventListener('notificationclick', (event) => {
  event.notification.close();
  event.waitUntil(show(new URL(event.notification.data?.url ?? '/', location.origin).hash));
});

/** Fetches the page itself afresh, so that an upgrade shows at once. On any failure it uses the cached copy. */
async function load(path: string): Promise<Response> {
  const cached = await caches.match(path, { cacheName: CACHE, ignoreVary: true });
  if (!cached) return fetch(path);
  if (path !== '/') return cached;
  const fresh = await fetch(path, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => undefined);
  return fresh?.ok ? fresh : cached;
}

async function show(hash: string): Promise<unknown> {
  const [page] = await self.clients.matchAll({ type: 'window', includeUncontrolled: true });
  if (!page) return self.clients.openWindow(`/${hash}`);
  page.postMessage({ hash });
  return page.focus();
}

export {};
