import * as z from 'zod';
import type { Census } from '../census/census.ts';
import { build, generation } from '../core/build.ts';
import { GRANTS } from '../core/callers.ts';
import type { Dispatcher } from '../core/dispatcher.ts';
import type { Flags } from '../core/flags.ts';
import { now } from '../core/ids.ts';
import { change, failureSchema, noInput, query } from '../core/operations.ts';
import type { Places } from '../core/places.ts';
import type { SupervisorKind } from '../hosts/supervisor/unit.ts';
import { diffSettings } from '../settings/read.ts';
import { RESTART_KEYS, RUNTIMES } from '../settings/schema.ts';
import type { Bound } from './bind.ts';

const statusSchema = z.object({
  running: z.boolean(),
  reason: failureSchema.nullable().describe('Why it is down'),
  pid: z.int().nullable(),
  version: z.string(),
  generation: z.string().describe('`installed`, or the id that `clankie runtime stage` gave'),
  url: z.string().nullable(),
  started_at: z.string().nullable(),
  supervisor: z.enum(['systemd', 'launchd']).nullable(),
  restart_needed: z.boolean(),
  changed_settings: z.array(z.string()).describe('Those that wait for a restart'),
  settings_error: failureSchema.nullable(),
  model: z.string().nullable(),
  paused: z.boolean().optional().describe('Known only while it runs'),
  herdr: z.object({
    configured: z.object({ session: z.string(), runtime: z.enum(RUNTIMES) }),
    active: z.object({ session: z.string(), socket: z.string() }).nullable(),
    reachable: z.boolean(),
    reason: failureSchema.nullable(),
    agents: z.int().nullable(),
  }),
});

export type ServiceStatus = z.infer<typeof statusSchema>;
export type StopRequest = { restart: boolean; afterTurn?: string };

type Dependencies = {
  places: Places;
  bound: Bound;
  census: Census;
  dispatcher: Dispatcher;
  flags: Flags;
  supervisor: SupervisorKind | null;
  url(): string | null;
  requestStop(request: StopRequest): void;
};

export function serviceOperations(deps: Dependencies) {
  const { places, bound, census, dispatcher, flags, supervisor, url, requestStop } = deps;
  const { settings, binding } = bound;
  const startedAt = now();
  return {
    status: query({
      summary: 'The state of the service and of its binding.',
      grant: 'read',
      input: noInput,
      output: statusSchema,
      run() {
        const { saved, changed, error } = diffSettings(places.settings, settings);
        const waiting = changed.filter((key) => RESTART_KEYS.includes(key));
        const { reachable, reason } = census.local.describe();
        const { agents } = census.local;
        return {
          running: true,
          reason: null,
          pid: process.pid,
          version: build.version,
          generation,
          url: url(),
          started_at: startedAt,
          supervisor,
          restart_needed: waiting.length > 0,
          changed_settings: waiting,
          settings_error: error,
          model: settings['captain.model'] ?? null,
          paused: flags.isPaused,
          herdr: {
            configured: { session: saved['herdr.session'], runtime: saved['herdr.runtime'] },
            active: binding ? { session: binding.session, socket: binding.socket } : null,
            reachable,
            reason,
            agents: reachable ? agents.length : null,
          },
        };
      },
    }),

    'service.stop': change({
      summary: 'Stop or restart the service. When the captain asks, its turn ends first.',
      grant: 'shell',
      input: z.strictObject({ restart: z.boolean().default(false) }),
      output: z.object({ pid: z.int(), deferred: z.boolean() }),
      plan: ({ restart }, { caller }) => ({
        async perform() {
          requestStop({ restart, afterTurn: caller.turnId });
          return { pid: process.pid, deferred: caller.turnId !== undefined };
        },
      }),
    }),

    operations: query({
      summary: 'This table, with a JSON Schema for each input and output.',
      grant: 'read',
      input: noInput,
      output: z.object({
        operations: z.array(
          z.object({
            name: z.string(),
            kind: z.enum(['query', 'change', 'stream']),
            summary: z.string(),
            grant: z.enum(GRANTS),
            captain_tool: z.string().nullable(),
            input: z.record(z.string(), z.unknown()),
            output: z.record(z.string(), z.unknown()),
          }),
        ),
      }),
      run: () => ({ operations: dispatcher.describe() }),
    }),
  };
}
