import { toClankieError } from '../../core/errors.ts';

/** `fail` means that Clankie cannot do its job. `fix` is the next thing to do. */
export type DoctorFinding = { level: 'ok' | 'warn' | 'fail'; message: string; fix: string | null };

/** One line of `clankie doctor`. A check of an agent or a machine says which. */
export type DoctorCheck = DoctorFinding & { name: string; kind?: string; version?: string | null; machine?: string };

export const ok = (message: string): DoctorFinding => ({ level: 'ok', message, fix: null });
export const warn = (message: string, fix: string): DoctorFinding => ({ level: 'warn', message, fix });
export const fail = (message: string, fix: string): DoctorFinding => ({ level: 'fail', message, fix });

export function failWith(thrown: unknown): DoctorFinding {
  const { message, hint } = toClankieError(thrown);
  return fail(message, hint);
}
