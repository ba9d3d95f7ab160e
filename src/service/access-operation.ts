import { join } from 'node:path';
import * as z from 'zod';
import { noInput, query } from '../core/operations.ts';
import { expandHome, type Places } from '../core/places.ts';
import { probeFolder, probeServer } from '../hosts/access.ts';
import type { Settings } from '../settings/schema.ts';
import type { Secrets } from '../settings/secrets.ts';
import type { TaskStore } from '../work/tasks/task-store.ts';

const GUARDED_FOLDERS = ['Documents', 'Desktop', 'Downloads'];
const MOST_FOLDERS = 20;

const problem = z.string().nullable();

/** macOS grants access to each program apart, so only the service can find out what the service may reach. */
export function accessOperation(places: Places, settings: Settings, secrets: Secrets, tasks: TaskStore) {
  return query({
    summary: 'Try, as the service, the folders that macOS guards or that are in use, and the servers that are set up.',
    grant: 'files',
    input: noInput,
    output: z.object({
      node: z.string().describe('The program that needs the access'),
      folders: z.array(z.object({ path: z.string(), in_use: z.boolean(), problem })),
      servers: z.array(z.object({ host: z.string(), port: z.int(), problem })),
    }),
    async run() {
      const chosen = [settings['captain.workingDirectory'] ?? '~', ...Object.keys(settings['tasks.repositories'])];
      const repos = tasks.active.map(({ worktree }) => worktree.repo);
      const used = [...repos, ...chosen.map((path) => expandHome(path, places.home))];
      const paths = [...new Set([...GUARDED_FOLDERS.map((name) => join(places.home, name)), ...used])];
      const folders = paths
        .slice(0, MOST_FOLDERS)
        .map(async (path) => ({ path, in_use: used.includes(path), problem: await probeFolder(path) }));
      const servers = [settings['captain.baseUrl'], secrets.read('webhook')?.url]
        .flatMap((address) => (address ? toServer(new URL(address)) : []))
        .map(async (server) => ({ ...server, problem: await probeServer(server) }));
      return { node: process.execPath, folders: await Promise.all(folders), servers: await Promise.all(servers) };
    },
  });
}

const toServer = ({ hostname, port, protocol }: URL) => ({
  host: hostname.replace(/^\[|\]$/g, ''),
  port: Number(port) || (protocol === 'https:' ? 443 : 80),
});
