import * as z from 'zod';
import { failureSchema } from '../../core/operations.ts';

const key = z.string().optional();

/** What a worker is asked to do. It arrives in the worker's environment. */
export const generationRequestSchema = z.discriminatedUnion('action', [
  z.object({ action: z.enum(['stage', 'remove']), key, target: z.string(), isConfirmed: z.never().optional() }),
  z.object({
    action: z.enum(['activate', 'rollback']),
    key,
    target: z.string().optional(),
    isConfirmed: z.boolean().optional(),
  }),
]);

/** A line of a worker's stderr. The fields of a result depend on the action, and are passed on as they are. */
export const workerReportSchema = z
  .strictObject({ note: z.string(), result: z.looseObject({}), error: failureSchema })
  .partial();

export type GenerationRequest = z.infer<typeof generationRequestSchema>;
export type WorkerReport = z.infer<typeof workerReportSchema>;
