import { render } from 'preact';
import { PortClient } from '../port-client.ts';
import type { PopupState } from '../protocol.ts';
import { Popup } from './popup.tsx';

const RECONNECT_MS = 500;

const [{ id: tabId = -1 } = {}] = await chrome.tabs.query({ active: true, lastFocusedWindow: true });
const port: PortClient<PopupState> = new PortClient({
  connect: () => chrome.runtime.connect({ name: String(tabId) }),
  onState: (state) => render(<Popup state={state} port={port} tabId={tabId} />, document.body),
  onBreak: () => setTimeout(() => port.open(), RECONNECT_MS),
});
port.open();
