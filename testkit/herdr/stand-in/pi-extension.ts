// The stand-in's pi integration. It is installed in pi's home, so it can import nothing from here.

import { connect } from 'node:net';
import type { ExtensionAPI } from '@earendil-works/pi-coding-agent';

export default function reportToHerdr(pi: ExtensionAPI) {
  const { HERDR_ENV, HERDR_SOCKET_PATH, HERDR_PANE_ID } = process.env;
  if (HERDR_ENV !== '1' || !HERDR_SOCKET_PATH || !HERDR_PANE_ID) return;
  const socketPath = HERDR_SOCKET_PATH;

  let transcript: string | undefined;
  let isWorking = false;
  let openDialogs = 0;
  let seq = Date.now() * 1000;
  let sent: Promise<unknown> = Promise.resolve();

  // One at a time, since a report that is overtaken is discarded.
  function report(method: string, fields: object) {
    if (!transcript) return;
    const sender = { pane_id: HERDR_PANE_ID, source: 'herdr:pi', agent: 'pi', seq: ++seq };
    const request = { id: `herdr:pi:${seq}`, method, params: { ...sender, agent_session_path: transcript, ...fields } };
    sent = sent.then(() => send(socketPath, request));
  }

  function reportState() {
    const activity = isWorking ? 'working' : 'idle';
    report('pane.report_agent', { state: openDialogs > 0 ? 'blocked' : activity });
  }

  pi.on('session_start', ({ reason }, context) => {
    // A headless pi inherits the variables too, but is not the pane's agent.
    if (context.mode !== 'tui') return;
    transcript = context.sessionManager.getSessionFile();
    isWorking = !context.isIdle();
    report('pane.report_agent_session', { session_start_source: reason });
    reportState();
  });
  pi.on('agent_start', () => {
    isWorking = true;
    reportState();
  });
  pi.on('agent_settled', (_event, context) => {
    isWorking = !context.isIdle();
    reportState();
  });
  pi.events.on('herdr:blocked', (data) => {
    const { active } = data as { active: boolean };
    openDialogs = Math.max(0, openDialogs + (active ? 1 : -1));
    reportState();
  });
}

function send(socketPath: string, request: object) {
  return new Promise((resolve) => {
    const socket = connect(socketPath);
    socket.setTimeout(5000, () => socket.destroy());
    socket.on('error', () => {}).on('close', resolve);
    socket.resume().write(`${JSON.stringify(request)}\n`);
  });
}
