import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { sendSignal } from '../src/hosts/signal.ts';
import type { Env, Sandbox } from './sandbox.ts';
import { until } from './until.ts';

type Wanted = string | RegExp;
type TmuxOptions = { env?: Env; columns?: number; rows?: number; style?: string };

/** Why tests that need a terminal are skipped here, or undefined if they can run. */
export const tmuxMissing = spawnSync('tmux', ['-V']).status === 0 ? undefined : 'tmux is not installed';

const TMUX = tmuxMissing ? '' : spawnSync('sh', ['-c', 'command -v tmux'], { encoding: 'utf8' }).stdout.trim();
const CONFIG = 'set -g status off\nset -s escape-time 0\n';
let count = 0;

/**
 * A shell in a tmux server of its own, which is ended with the sandbox, along with what runs in it.
 * With a `style`, such as `fg=#dddddd,bg=#1e1e1e`, tmux answers a program that asks for the terminal's colours.
 */
export async function startTmux(
  sandbox: Sandbox,
  { env = sandbox.env, columns = 100, rows = 40, style = 'default' }: TmuxOptions = {},
) {
  const socket = join(sandbox.root, `tmux-${++count}.sock`);
  const config = join(sandbox.root, `tmux-${count}.conf`);
  writeFileSync(config, `${CONFIG}set -g window-style '${style}'\n`);
  const run = async (args: string[], input?: string) =>
    (await execa(TMUX, ['-u', '-S', socket, '-f', config, ...args], { env, extendEnv: false, input })).stdout;

  const tmux = {
    /** One of tmux's format variables, such as `alternate_on`. */
    show: (variable: string) => run(['display-message', '-p', `#{${variable}}`]),
    screen: ({ colours = false } = {}) => run(['capture-pane', '-p', ...(colours ? ['-e'] : [])]),
    /** Keys by tmux's names: `Enter`, `C-o`, `Escape`. */
    press: (...keys: string[]) => run(['send-keys', ...keys]),
    type: (text: string) => run(['send-keys', '-l', '--', text]),
    async enter(text: string) {
      await tmux.type(text);
      await tmux.press('Enter');
    },
    async paste(text: string) {
      await run(['load-buffer', '-'], text);
      await run(['paste-buffer', '-p', '-d']);
    },
    resize: (width: number, height: number) => run(['resize-window', '-x', `${width}`, '-y', `${height}`]),
    /** Resolves with the first screen that has all of these strings or patterns. */
    see: (...wanted: Wanted[]) =>
      untilScreen(wanted.join(' and '), (screen) => wanted.every((each) => has(screen, each))),
    seeNo: (unwanted: Wanted) => untilScreen(`no ${unwanted}`, (screen) => !has(screen, unwanted)),
    /** The pid of the program that the shell is running, if there is one. */
    async foreground(): Promise<number | undefined> {
      const { stdout } = await execa('ps', ['-o', 'tpgid=', '-p', shell], { reject: false });
      return Number(stdout) > 0 && Number(stdout) !== Number(shell) ? Number(stdout) : undefined;
    },
    /** Closes the terminal under whatever runs in it. */
    hangUp: () => run(['kill-server']),
  };

  async function untilScreen(what: string, isReady: (screen: string) => boolean): Promise<string> {
    let screen = '';
    const look = async () => {
      screen = await tmux.screen();
      return isReady(screen);
    };
    await until(what, look, { timeoutMs: 60_000 }).catch((error) => {
      throw new Error(`${error.message}. The screen:\n${screen}`);
    });
    return screen;
  }

  await run(['new-session', '-d', '-x', `${columns}`, '-y', `${rows}`, '-c', sandbox.home, 'exec /bin/bash']);
  const shell = await tmux.show('pane_pid');
  sandbox.onDispose(async () => {
    // A console that outlived its test would start the service again after the sandbox had ended it.
    const pid = await tmux.foreground();
    if (pid) sendSignal(pid, 'SIGKILL');
    await tmux.hangUp().catch(() => {});
  });
  await tmux.see('$');
  return tmux;
}

const has = (screen: string, wanted: Wanted) =>
  typeof wanted === 'string' ? screen.includes(wanted) : wanted.test(screen);
