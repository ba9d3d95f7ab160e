import { ClankieError } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import type { FileInfo, Host } from '../host.ts';
import { PS_OPTIONS, parseLsof, parseProc, parsePs, READ_ENVIRONMENT_PERL, readProcessInfo } from '../process-info.ts';
import type { SshConnection } from './connection.ts';
import { shellWords } from './script.ts';

const MISSING = /(No such file or directory|Not a directory|File name too long)$/m;
const GONE = 3;

/** All of `Host` but `watch`, using only stock tools of Linux and macOS. `current` throws while the link is down. */
export function remoteHost(current: () => SshConnection): Omit<Host, 'watch'> {
  const isLinux = () => current().remote.system === 'Linux';

  /** Undefined for what does not exist. */
  async function run(script: string): Promise<Buffer | undefined> {
    const { exitCode, output } = await current().runScript(script);
    if (exitCode === 0) return output;
    if (exitCode === GONE || MISSING.test(output.toString())) return undefined;
    const { target } = current().route;
    throw new ClankieError('program_failed', `Cannot look on ${target}: ${oneLine(output.toString(), 300)}`);
  }

  // `test` cannot tell what is missing from what is forbidden, and `ls` can.
  const ifFile = (path: string, script: string) =>
    run(`file=${quotePath(path)}; [ -f "$file" ] || { ls -dL "$file" >/dev/null; exit; }; ${script}`);

  async function readProc(pid: number, variables: readonly string[]) {
    const [status, id = '', now, uptime, ...entries] = splitAtNul(await run(procScript(pid, variables)));
    // BusyBox's date has no nanoseconds.
    const at = (Number.parseFloat(now ?? '') - Number(uptime)) * 1000;
    return status ? parseProc(status, entries, { id, at }) : undefined;
  }

  const readPs = async (pid: number) =>
    parsePs(String(await run(`LC_ALL= LC_TIME=C LC_CTYPE=UTF-8 ps ${PS_OPTIONS.join(' ')} -p ${pid} || [ $? = 1 ]`)));

  async function readHiddenEntries(pid: number, variables: readonly string[]) {
    const args = shellWords(READ_ENVIRONMENT_PERL, `${pid}`, 'HOME', ...variables);
    return splitAtNul(await run(`/usr/bin/perl -e ${args} 2>/dev/null || true`));
  }

  return {
    async stat(path) {
      const output = await run(`exec stat -L ${isLinux() ? "-c '%s %y'" : "-f '%z %Fm'"} ${quotePath(path)}`);
      return output && parseStat(output.toString());
    },

    async readPart(path, start, length) {
      // Where SIGPIPE is ignored, `tail` complains when `head` has had enough.
      const script = `exec <"$file"; tail -c +${start + 1} 2>/dev/null | head -c ${length}`;
      return (length > 0 && (await ifFile(path, script))) || Buffer.alloc(0);
    },

    async list(folder) {
      const output = await run(`exec find ${quotePath(`${folder}/.`)} -mindepth 1 -maxdepth 1 -print0`);
      return splitAtNul(output).map((path) => path.slice(path.lastIndexOf('/') + 1));
    },

    async query(path, sql, parameters = []) {
      const sqlite = `PATH=${shellWords(current().remote.path)} sqlite3 -init /dev/null -batch -readonly -json`;
      const script = `${sqlite} -cmd '.timeout 100' "$file" ${shellWords(bindParameters(sql, parameters))}`;
      const output = (await ifFile(path, `${script} || exit 1`))?.toString() ?? '';
      return output.includes('[') ? JSON.parse(output.slice(output.indexOf('['))) : [];
    },

    async process(pid, variables = []) {
      const read = (pid: number) => readProc(pid, variables);
      const reader = isLinux() ? { read } : { read: readPs, readHiddenEntries };
      return readProcessInfo({ ...reader, home: current().remote.home }, pid, variables);
    },

    async openFiles(pid) {
      if (!isLinux()) return parseLsof(String(await run(`/usr/sbin/lsof -nPw -Fn -p ${pid} || [ $? = 1 ]`)));
      const listing = String(await run(`QUOTING_STYLE=literal ls -ln /proc/${pid}/fd 2>/dev/null || [ $? -le 2 ]`));
      return [...new Set(listing.match(/(?<= -> )\/.*/g))];
    },
  };
}

/** Quotes a path so that no program takes it for an option. A path with a NUL matches nothing. */
export const quotePath = (path: string): string =>
  shellWords(path.includes('\0') ? '' : path.startsWith('/') ? path : `./${path}`);

// Only the named variables leave the machine. NUL and newline change places, so that grep sees whole entries.
const procScript = (pid: number, variables: readonly string[]) => `
  status=$(cat /proc/${pid}/stat 2>&1) || { [ -d /proc/${pid} ] || exit ${GONE}; echo "$status"; exit 1; }
  read -r boot </proc/sys/kernel/random/boot_id; read -r up idle </proc/uptime
  printf '%s\\0' "$status" "$boot" "$(date +%s.%N)" "$up"
  swap() { tr '\\n\\000' '\\000\\n'; }
  (swap </proc/${pid}/environ | grep -aE ${shellWords(`^(${['HOME', ...variables].join('|')})=`)} | swap) 2>/dev/null`;

const splitAtNul = (output: Buffer | undefined): string[] => output?.toString().split('\0').slice(0, -1) ?? [];

/** GNU's `12 2026-01-02 03:04:05.678 +0000`, or BSD's `12 1767323045.678`. */
function parseStat(text: string): FileInfo {
  const [size, day = '', time] = text.trim().split(' ');
  const [clock, fraction = '0'] = time?.split('.') ?? [];
  const modifiedAt = time ? Date.parse(`${day}T${clock}Z`) + Number(`0.${fraction}`) * 1000 : Number(day) * 1000;
  if (Number.isNaN(Number(size) + modifiedAt)) throw new Error(`stat printed "${oneLine(text, 100)}".`);
  return { size: Number(size), modifiedAt };
}

/** The sqlite3 program takes no parameters. Text goes in as hex, which needs no quoting. */
function bindParameters(sql: string, parameters: readonly (string | number)[]): string {
  let next = 0;
  return sql.replace(/'[^']*'|\?(\d*)/g, (match, position) => {
    if (position === undefined) return match;
    const value = parameters[position ? position - 1 : next++];
    return typeof value === 'string' ? `CAST(x'${Buffer.from(value).toString('hex')}' AS TEXT)` : `(${value ?? null})`;
  });
}
