import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';

export type Backend = { path: string; kind: 'real' | 'stand-in' };

export const standIn: Backend = { path: join(import.meta.dirname, 'stand-in', 'main.ts'), kind: 'stand-in' };

/** The installed herdr, or undefined. `HERDR_BIN=stand-in` hides it, to run as a machine without one would. */
export const real = findReal(process.env);

export const herdr = real ?? standIn;
export const { path, kind } = herdr;

function findReal({ HERDR_BIN, PATH = '' }: NodeJS.ProcessEnv): Backend | undefined {
  if (HERDR_BIN === 'stand-in') return undefined;
  if (HERDR_BIN && !isExecutable(HERDR_BIN)) throw new Error(`HERDR_BIN is not an executable file: ${HERDR_BIN}`);
  const candidates = PATH.split(delimiter).map((folder) => join(folder, 'herdr'));
  const found = HERDR_BIN || candidates.find(isExecutable);
  return found ? { path: resolve(found), kind: 'real' } : undefined;
}

function isExecutable(file: string) {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
