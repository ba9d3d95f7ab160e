import type { ProcessInfo } from './host.ts';

const TICKS_PER_SECOND = 100;
// Start times are counted in ticks and files' times in jiffies, so a process is dated a little early.
const CLOCK_SLACK_MS = 30;
const MOST_ANCESTORS = 6;

/** What the system shows of one process. `entries` are `NAME=value`. */
type RawProcess = Pick<ProcessInfo, 'startedAt' | 'birth'> & { parent: number; entries: string[] };

type ProcessReader = {
  show(pid: number): Promise<RawProcess | undefined>;
  /** Entries of the environment that `show` misses. */
  dig?(pid: number): Promise<string[]>;
  /** That of the host's user. */
  home: string;
};

export const PS_OPTIONS = ['-Eww', '-o', 'lstart=,ppid=,command='];

/**
 * Perl, which macOS comes with, that prints the named variables of a process, each ended by a NUL.
 * Setting a title leaves NULs before the environment, and `ps` stops at those. This reads the same block to its end:
 * system call 202 is sysctl, and 1, 49 is KERN_PROCARGS2.
 */
export const READ_ENVIRONMENT_PERL = `$^O eq "darwin" or exit;
my ($pid, @names) = @ARGV;
my ($name, $block, $size) = (pack("i3", 1, 49, $pid), "\\0" x 262144, pack("Q", 262144));
syscall(202, $name, 3, $block, $size, 0, 0) == 0 or exit;
for my $entry (split /\\0/, substr($block, 4, unpack("Q", $size) - 4)) {
  print "$entry\\0" if grep { index($entry, "$_=") == 0 } @names;
}`;

/** A process that has hidden or overwritten its environment is taken to have that of its nearest ancestor that shows one. */
export async function readProcessInfo(reader: ProcessReader, pid: number, variables: readonly string[]) {
  const own = await reader.show(pid);
  if (!own) return undefined;
  const isShown = (entries: string[]) => ['HOME', ...variables].some((name) => valueIn(entries, name));
  let { entries, parent } = own;
  if (variables.length > 0 && !isShown(entries)) {
    entries = (await reader.dig?.(pid)) ?? [];
    for (let count = 0; count < MOST_ANCESTORS && parent > 1 && !isShown(entries); count++)
      ({ entries, parent } = (await reader.show(parent)) ?? { entries: [], parent: 0 });
  }
  const named = variables.map((name) => [name, valueIn(entries, name)]).filter(([, value]) => value);
  const home = valueIn(entries, 'HOME') || reader.home;
  return {
    startedAt: own.startedAt,
    birth: own.birth,
    home,
    environment: Object.fromEntries(named),
  } satisfies ProcessInfo;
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
