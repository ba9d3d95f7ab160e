/** `fail` is something that stops Clankie from doing its job. `fix` is the next thing to do. */
export type DoctorFinding = { level: 'ok' | 'warn' | 'fail'; message: string; fix: string | null };

export const ok = (message: string): DoctorFinding => ({ level: 'ok', message, fix: null });
export const warn = (message: string, fix: string): DoctorFinding => ({ level: 'warn', message, fix });
export const fail = (message: string, fix: string): DoctorFinding => ({ level: 'fail', message, fix });
