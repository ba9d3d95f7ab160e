import type { DatabaseSync } from 'node:sqlite';

/** Opens a database without Node 22's warning that node:sqlite is experimental. */
export function openDatabase(path: string, options: { readOnly?: boolean; timeout?: number } = {}): DatabaseSync {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return new (process.getBuiltinModule('node:sqlite').DatabaseSync)(path, options);
  } finally {
    process.emitWarning = emitWarning;
  }
}
