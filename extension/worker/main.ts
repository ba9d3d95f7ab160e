import type { NativeRequest, NativeResponse } from '../../src/client/native.ts';
import type { ChatView } from '../../src/client/types.ts';
import { siteOf } from '../../src/core/chats.ts';
import { ClankieError, toClankieError } from '../../src/core/errors.ts';
import type { PopupState, TabState, TabStatus } from '../protocol.ts';
import { findSite } from '../sites/index.ts';
import { chatsOn, mayTabAsk } from './access.ts';
import { NativeHost } from './host.ts';
import { markTab } from './toolbar.ts';

type Port = chrome.runtime.Port;

/** A tab, or a popup and the tab that it is about. `lastSent` is the last state sent to it. */
type Peer = { tabId: number; site?: string; status?: TabStatus; lastSent?: string };

// Nothing here has to outlast the worker: the tabs connect again, and the service has the rest.
const peers = new Map<Port, Peer>();
const handoffs = new Map<number, string>();
const host = new NativeHost(broadcast);

chrome.runtime.onConnect.addListener((port) => {
  const peer = identify(port);
  if (!peer) return port.disconnect();
  peers.set(port, peer);
  port.onMessage.addListener((message: NativeRequest | { status: TabStatus }) => {
    if (!('status' in message)) return void answer(peer, message).then((reply) => peers.has(port) && post(port, reply));
    peer.status = message.status;
    broadcast();
  });
  port.onDisconnect.addListener(() => {
    void chrome.runtime.lastError;
    peers.delete(port);
    host.want(peers.size > 0);
    broadcast();
  });
  host.want(true);
  broadcast();
});
chrome.tabs.onRemoved.addListener((tabId) => void handoffs.delete(tabId));

function identify({ name, sender }: Port): Peer | undefined {
  if (sender?.origin === location.origin) return { tabId: Number(name) };
  const site = findSite(new URL(sender?.origin ?? location.origin).host);
  return site && sender?.tab?.id !== undefined ? { tabId: sender.tab.id, site: site.host } : undefined;
}

async function answer({ site }: Peer, question: NativeRequest): Promise<NativeResponse> {
  const { id, name, input } = question;
  try {
    if (site && (!host.state || host.state.problem)) throw new ClankieError('service_lost', 'Clankie is out of reach.');
    if (site && !mayTabAsk(site, host.state?.chats ?? [], question))
      throw new ClankieError('forbidden', 'A page may not ask for that.');
    const result = await host.port.call(name, input as never);
    if (name === 'browser.handoff') await openHandoffTab(result as ChatView);
    return { id, result };
  } catch (error) {
    return { id, error: toClankieError(error).toJSON() };
  }
}

/** The popup closes when the new tab opens, so the worker does it. */
async function openHandoffTab({ address, handoff }: ChatView): Promise<void> {
  const site = findSite(siteOf(address));
  if (!site || !handoff) return;
  const { id } = await chrome.tabs.create({ url: `https://${site.host}${site.start}` });
  if (id !== undefined) handoffs.set(id, handoff.id);
  broadcast();
}

function broadcast(): void {
  for (const [port, peer] of peers) {
    const state = peer.site ? stateOfTab(peer, peer.site) : stateOfPopup(peer);
    const json = JSON.stringify(state);
    if (!state || json === peer.lastSent) continue;
    peer.lastSent = json;
    post(port, { state });
  }
  for (const peer of listTabs()) mark(peer);
}

function stateOfTab(peer: Peer, site: string): TabState | undefined {
  if (!host.state) return undefined;
  const { chats, problem } = host.state;
  return { chats: chatsOn(site, chats), problem, packet: handoffs.get(peer.tabId) ?? null, isHeld: isHeld(peer) };
}

function stateOfPopup({ tabId }: Peer): PopupState {
  const tab = listTabs().findLast((each) => each.tabId === tabId);
  const { chats = [], problem = null } = host.state ?? {};
  const own = { tab: tab?.status ?? null, packet: handoffs.get(tabId) ?? null, isHeld: !!tab && isHeld(tab) };
  return { chats, problem, isConnecting: !host.state, ...own };
}

const listTabs = () => [...peers.values()].filter(({ site }) => site);

/** A draft or a reply in one tab holds back the others on the same conversation. */
function isHeld({ tabId, status }: Peer): boolean {
  const others = listTabs().filter((each) => each.tabId !== tabId && each.status?.address === status?.address);
  return !!status?.address && others.some((each) => each.status?.wait === 'draft' || each.status?.wait === 'replying');
}

/** While the service is away, a tab stays marked as it was. */
function mark(peer: Peer): void {
  if (!host.state || host.state.problem) return;
  const chat = host.state.chats.find(({ address }) => address === peer.status?.address);
  markTab(peer.tabId, chat, peer.status);
}

function post(port: Port, message: object): void {
  try {
    port.postMessage(message);
  } catch {
    // The port has closed, and its disconnect event will follow.
  }
}
