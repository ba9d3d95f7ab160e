import { PROTOCOL, VERSION } from '../places.ts';
import { processInfo } from '../processes.ts';
import { subscriptionMethods } from '../subscriptions.ts';
import { snapshot } from '../views.ts';
import { type Method, method } from '../wire.ts';
import { agentMethods } from './agents.ts';
import { paneMethods } from './panes.ts';
import { reportMethods } from './reports.ts';
import { workspaceMethods } from './workspaces.ts';

export function listMethods(stop = () => {}): Record<string, Method> {
  const capabilities = { live_handoff: true, detached_server_daemon: processInfo(process.pid)?.sid === process.pid };
  return {
    ping: method({}, () => ({ type: 'pong', version: VERSION, protocol: PROTOCOL, capabilities })),
    'session.snapshot': method({}, () => ({ type: 'session_snapshot', snapshot: snapshot() })),
    'server.stop': method({}, () => void setImmediate(stop)),
    'notification.show': method({ title: 'string' }, () => ({
      type: 'notification_show',
      shown: false,
      reason: 'disabled',
    })),
    ...subscriptionMethods,
    ...workspaceMethods,
    ...paneMethods,
    ...reportMethods,
    ...agentMethods,
  };
}
