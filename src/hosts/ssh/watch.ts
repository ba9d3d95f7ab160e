import { sleep } from '../../core/waiting.ts';
import type { Host } from '../host.ts';
import type { SshConnection } from './connection.ts';
import { quotePath } from './host.ts';

const EVERY_MS = 1000;

type Watcher = { paths: readonly string[]; onChange(): void; lastChecksum?: string };

/**
 * Linux and macOS share no tool that waits for a file, so one poll serves all watchers: one checksum a second while
 * nothing changes. A new watcher is called once, for what it may have missed.
 */
export function remoteWatch(current: () => SshConnection, signal: AbortSignal): Host['watch'] {
  const watchers = new Set<Watcher>();
  let isPolling = false;
  let lastChecksum: string | undefined;

  async function compare(): Promise<void> {
    const connection = current();
    const all = [...watchers];
    const allPaths = all.flatMap(({ paths }) => paths);
    const whole = await checksum(connection, allPaths);
    if (whole === lastChecksum && all.every((watcher) => watcher.lastChecksum)) return;
    const each = await Promise.all(all.map(({ paths }) => checksum(connection, paths)));
    lastChecksum = whole;
    for (const [at, watcher] of all.entries()) {
      const hasChanged = watcher.lastChecksum !== each[at];
      watcher.lastChecksum = each[at];
      if (hasChanged && watchers.has(watcher)) watcher.onChange();
    }
  }

  async function poll(): Promise<void> {
    isPolling = true;
    while (watchers.size > 0 && !signal.aborted) {
      await compare().catch(() => {
        for (const watcher of watchers) watcher.lastChecksum = undefined;
      });
      await sleep(EVERY_MS, signal);
    }
    isPolling = false;
  }

  return (paths, onChange) => {
    const watcher = { paths, onChange };
    if (paths.length > 0) watchers.add(watcher);
    if (!isPolling) void poll();
    return () => void watchers.delete(watcher);
  };
}

async function checksum(connection: SshConnection, paths: readonly string[]): Promise<string> {
  const format = connection.remote.system === 'Linux' ? "-c '%n %i %s %y'" : "-f '%N %i %z %Fm'";
  const list = [...new Set(paths)].map(quotePath).join(' ');
  const { output } = await connection.runScript(`find -H ${list} -maxdepth 1 -exec stat ${format} {} + 2>&1 | cksum`);
  return output.toString();
}
