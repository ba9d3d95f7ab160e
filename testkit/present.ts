/** Gives a value that the harness has arranged to exist, or fails naming what is missing. */
export function present<Value>(value: Value | null | undefined, what: string): Value {
  if (value === undefined || value === null) throw new Error(`There is no ${what}`);
  return value;
}
