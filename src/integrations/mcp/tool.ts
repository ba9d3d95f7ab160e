import type * as z from 'zod';
import type { Call } from '../../core/operations.ts';
import type { Uses } from '../shared/context.ts';
import type { workstationOperations } from '../workstation/operations.ts';
import type { herdrOperations } from './operations.ts';

/** `call` always has a key, so that a change can be waited for again. */
export type ToolContext = Uses<'dispatcher' | 'census'> & {
  bootId: string;
  stopping: AbortSignal;
  call: Call & { key: string };
};

type Known = typeof herdrOperations & typeof workstationOperations;

export type OutputOf<Name extends keyof Known> = z.output<Known[Name]['output']>;

/** Runs an operation with the grants of the tool's caller. */
export const runOperation = <Output = object>({ dispatcher, call }: ToolContext, name: string, input: unknown = {}) =>
  dispatcher.run(name, input, call) as Promise<Output>;
