import type { ProcessInfo } from './host.ts';

const TICKS_PER_SECOND = 100;
// Start times are counted in ticks and files' times in jiffies, so a process is dated a little early.
const CLOCK_SLACK_MS = 30;
const MAX_ANCESTORS = 6;

/** `entries` is the environment, as `NAME=value`. */
type RawProcess = Pick<ProcessInfo, 'startedAt' | 'birth'> & { parent: number; entries: string[] };

type ProcessReader = {
  read(pid: number): Promise<RawProcess | undefined>;
  /** Entries of the environment that `read` misses. */
  readHiddenEntries?(pid: number, variables: readonly string[]): Promise<string[]>;
  /** The home of the host's user. */
  home: string;
};

export const PS_OPTIONS = ['-Eww', '-o', 'lstart=,ppid=,command='];

/**
 * Prints the named variables of a process on macOS, each ended by a NUL. Setting a process title leaves NULs before the
 * environment, and `ps` stops at those. System call 202 is sysctl, and 1, 49 is KERN_PROCARGS2.
 */
export const READ_ENVIRONMENT_PERL = `$^O eq "darwin" or exit;
my ($pid, @names) = @ARGV;
my ($name, $block, $size) = (pack("i3", 1, 49, $pid), "\\0" x 262144, pack("Q", 262144));
syscall(202, $name, 3, $block, $size, 0, 0) == 0 or exit;
for my $entry (split /\\0/, substr($block, 4, unpack("Q", $size) - 4)) {
  print "$entry\\0" if grep { index($entry, "$_=") == 0 } @names;
}`;

/** If a process has hidden or overwritten its environment, that of its nearest readable ancestor is used. */
export async function readProcessInfo(reader: ProcessReader, pid: number, variables: readonly string[]) {
  const own = await reader.read(pid);
  if (!own) return undefined;
  const hasVariables = (entries: string[]) => ['HOME', ...variables].some((name) => valueIn(entries, name));
  let { startedAt, birth, entries, parent } = own;
  if (variables.length > 0 && !hasVariables(entries)) {
    entries = (await reader.readHiddenEntries?.(pid, variables)) ?? [];
    for (let count = 0; count < MAX_ANCESTORS && parent > 1 && !hasVariables(entries); count++)
      ({ entries, parent } = (await reader.read(parent)) ?? { entries: [], parent: 0 });
  }
  const named = variables.map((name) => [name, valueIn(entries, name)]).filter(([, value]) => value);
  const home = valueIn(entries, 'HOME') || reader.home;
  return { startedAt, birth, home, environment: Object.fromEntries(named) };
}

/** Reads Linux's `/proc/PID/stat`. */
export function parseProc(status: string, entries: string[], boot: { id: string; at: number }): RawProcess | undefined {
  // The name, in brackets, may hold anything.
  const fields = status.slice(status.lastIndexOf(')') + 2).split(' ');
  if (fields[0] === 'Z') return undefined;
  const startedAt = Math.floor(boot.at + (Number(fields[19]) / TICKS_PER_SECOND) * 1000) - CLOCK_SLACK_MS;
  return { startedAt, birth: `${boot.id} ${fields[19]}`, parent: Number(fields[1]), entries };
}

/** Reads macOS's `ps` with `PS_OPTIONS`, in UTC. */
export function parsePs(line: string): RawProcess | undefined {
  const startedAt = Date.parse(`${line.slice(0, 24)} UTC`);
  if (Number.isNaN(startedAt)) return undefined;
  // The environment follows the command, with nothing but spaces between its entries.
  const entries = line.trimEnd().split(/ (?=\w+=)/);
  return { startedAt, birth: `${startedAt}`, parent: Number.parseInt(line.slice(24), 10), entries };
}

/** Reads `lsof -Fn`. */
export function parseLsof(output: string): string[] {
  const lines = output.split('\n').filter((line) => line.startsWith('n/'));
  return [...new Set(lines.map((line) => line.slice(1)))];
}

const valueIn = (entries: string[], name: string) =>
  entries.findLast((entry) => entry.startsWith(`${name}=`))?.slice(name.length + 1);
