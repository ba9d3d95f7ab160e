import type * as z from 'zod';
import type { Census } from '../../census/census.ts';
import type { Dispatcher } from '../../core/dispatcher.ts';
import type { Call } from '../../core/operations.ts';
import type { RootOperations } from '../workstation/roots/operations.ts';
import type { herdrOperations } from './herdr-operations.ts';

/** What a tool works with. Its call always has a key, so that a change can be waited for again. */
export type ToolContext = {
  dispatcher: Dispatcher;
  census: Census;
  bootId: string;
  stopping: AbortSignal;
  call: Call & { key: string };
};

type Known = ReturnType<typeof herdrOperations> & RootOperations;

export type OutputOf<Name extends keyof Known> = z.output<Known[Name]['output']>;

/** Runs an operation as the tool's caller, whose grants it therefore needs. */
export const runOperation = <Output = object>({ dispatcher, call }: ToolContext, name: string, input: unknown = {}) =>
  dispatcher.run(name, input, call) as Promise<Output>;
