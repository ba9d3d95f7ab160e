import { render } from 'preact';
import { App } from './app.tsx';
import { renewAlerts } from './state/alerts.ts';
import { keepConnected } from './state/link.ts';
import { takeCodeFromAddress } from './state/pairing.ts';
import { reportPresence } from './state/presence.ts';

takeCodeFromAddress();
render(<App />, document.body);
void keepConnected();
reportPresence();

// There is none on plain HTTP, other than on this computer.
if ('serviceWorker' in navigator) {
  navigator.serviceWorker.onmessage = ({ data }) => {
    location.hash = data.hash;
  };
  navigator.serviceWorker.register('/worker.js').then(renewAlerts).catch(console.warn);
}
