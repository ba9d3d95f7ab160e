const OPTION = /\[(?:-(\w)\|)?--([\w-]+)(?: ([^\]]+))?\]|--([\w-]+) ([A-Z]+)/g;

/** `value` is what stands for an option's value in the usage. A switch has none. */
export type UsageOption = { name: string; short?: string; value?: string; isRequired?: boolean };

/**
 * A usage line is the grammar as well as the help: `WORD` is required, `[WORD]` optional, `WORD...` repeats,
 * `[--flag]` or `[-f|--flag]` is a switch and `[--option VALUE]` takes a value. `[--option VALUE...]` may be given
 * again, and its values are joined with commas. `--option VALUE` is required.
 */
export function parseUsage(usage: string): { options: UsageOption[]; words: string[] } {
  const options = [...usage.matchAll(OPTION)].map(([, short, name, value, required = '', requiredValue]) =>
    name ? { name, short, value } : { name: required, value: requiredValue, isRequired: true },
  );
  return { options: [...options, { name: 'json' }], words: usage.replace(OPTION, '').split(' ').filter(Boolean) };
}
