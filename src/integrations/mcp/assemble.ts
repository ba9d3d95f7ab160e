import type { Census } from '../../census/census.ts';
import type { Dispatcher } from '../../core/dispatcher.ts';
import { newId } from '../../core/ids.ts';
import type { Ledger } from '../../core/ledger.ts';
import type { Log } from '../../core/log.ts';
import type { Call } from '../../core/operations.ts';
import type { HerdrCli } from '../../herdr/cli.ts';
import type { Machines } from '../../machines/machine.ts';
import { herdrOperations } from './herdr-operations.ts';
import type { ToolResult } from './result.ts';

type Parts = {
  cli: HerdrCli | undefined;
  census: Census;
  machines: Machines;
  dispatcher: Dispatcher;
  ledger: Ledger;
  log: Log;
  signal: AbortSignal;
};

export type Mcp = ReturnType<typeof assembleMcp>;

/** Wires the tools. They and the SDK are loaded at their first use, so a service with no client pays for neither. */
export function assembleMcp({ cli, census, machines, dispatcher, ledger, log, signal }: Parts) {
  const parts = { census, dispatcher, ledger, log, stopping: signal, bootId: newId('boot') };
  return {
    operations: herdrOperations(census, machines, cli),
    runTool: async (name: string, input: Record<string, unknown>, call: Call): Promise<ToolResult> =>
      (await import('./tools.ts')).runTool(parts, name, input, call),
    loadHttp: () => import('./http.ts'),
  };
}
