import type { Census } from '../../census/census.ts';
import type { Caller } from '../../core/callers.ts';
import type { Dispatcher } from '../../core/dispatcher.ts';
import type { Flags } from '../../core/flags.ts';
import type { Journal } from '../../core/journal.ts';
import type { Ledger } from '../../core/ledger.ts';
import type { Log } from '../../core/log.ts';
import type { Places } from '../../core/places.ts';
import type { Store } from '../../core/store.ts';
import type { Topic } from '../../core/topic.ts';
import type { HerdrCli } from '../../herdr/cli.ts';
import type { Environment } from '../../hosts/environment.ts';
import type { LoginShell } from '../../hosts/login-shell.ts';
import type { Machines } from '../../machines/machines.ts';
import type { SettingsChange } from '../../settings/live.ts';
import type { Settings } from '../../settings/schema.ts';
import type { Secrets } from '../../settings/secrets.ts';
import type { FleetAccess } from '../../work/assignments/fleet-access.ts';
import type { TaskService } from '../../work/tasks/task-service.ts';

type Services = {
  places: Places;
  settings: Settings;
  settingsChanged: Topic<SettingsChange>;
  secrets: Secrets;
  store: Store;
  journal: Journal;
  ledger: Ledger;
  flags: Flags;
  dispatcher: Dispatcher;
  census: Census;
  fleet: FleetAccess;
  machines: Machines;
  taskService: TaskService;
  cli: HerdrCli | undefined;
  shellEnvironment: Environment;
  loginShell: LoginShell;
  findClient(caller: Caller): { id: string; kind: string } | undefined;
  log: Log;
  signal: AbortSignal;
};

/** What the service offers to integrations. Each module names the part that it uses. */
export type Uses<Name extends keyof Services = keyof Services> = Pick<Services, Name>;
