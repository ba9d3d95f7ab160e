import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { limits } from '../core/limits.ts';
import { withDeadline } from '../core/waiting.ts';
import { HerdrCli } from '../herdr/cli.ts';
import type { SshConnection } from '../hosts/ssh/connection.ts';
import { createMachineQueue } from '../hosts/ssh/machine-queue.ts';
import { captureRemote } from '../hosts/ssh/runner.ts';
import { shellWords } from '../hosts/ssh/script.ts';
import { startSession } from '../hosts/ssh/session.ts';

// A subscription or a wait stays open, and gives up its slot after this.
const SLOT_MS = 500;

function bridgeCommand(program: string, session: string): string[] {
  return [program, ...HerdrCli.sessionArgs(session), 'remote-api-bridge'];
}

export async function hasBridge(connection: SshConnection, program: string, session: string): Promise<boolean> {
  const argv = [...bridgeCommand(program, session), '--check'];
  const { output } = await captureRemote(connection, '/', argv, {}, limits.machineSilenceSeconds);
  return output.includes('herdr-api-bridge-v1');
}

/** Listens on the connection's socket until it closes, and joins each caller to a run of herdr's own bridge. */
export async function serveBridge(connection: SshConnection, program: string, session: string): Promise<void> {
  const script = `exec ${shellWords(...bridgeCommand(program, session))}`;
  const enqueue = createMachineQueue();

  async function serve(caller: Socket): Promise<void> {
    const disconnected = new AbortController();
    caller.on('error', () => {}).on('close', () => disconnected.abort());
    // Reading starts now, so that a caller who gives up while it waits is noticed, and its request never sent.
    const early: Buffer[] = [];
    let send = (data: Buffer): unknown => early.push(data);
    caller.on('data', (data: Buffer) => send(data));
    await enqueue(async () => {
      if (disconnected.signal.aborted) return;
      const { stdin, ended } = startSession(connection, script, disconnected.signal, (data) => caller.write(data));
      send = (data) => stdin.write(data);
      for (const data of early.splice(0)) send(data);
      void ended.catch(() => {}).then(() => caller.end());
      await withDeadline(SLOT_MS, disconnected.signal, async (signal) => once(signal, 'abort'));
    });
  }

  const server = createServer((caller) => void serve(caller).catch(() => caller.destroy()));
  server.listen({ path: connection.socket, signal: connection.closed });
  await once(server, 'listening', { signal: connection.closed });
}
