// Storage can be full or forbidden. The page then works until it is closed.

export function loadItem<T>(name: string): T | undefined {
  try {
    return JSON.parse(localStorage.getItem(name) ?? '');
  } catch {
    return undefined;
  }
}

/** Undefined removes the item. */
export function saveItem(name: string, value: unknown): void {
  try {
    if (value === undefined) localStorage.removeItem(name);
    else localStorage.setItem(name, JSON.stringify(value));
  } catch (error) {
    console.warn(`Cannot keep ${name}`, error);
  }
}
