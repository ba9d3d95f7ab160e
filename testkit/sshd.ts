import { type ChildProcess, spawn } from 'node:child_process';
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { findProgram } from '../src/hosts/programs.ts';
import { startHerdr } from './herdr/session.ts';
import { findFreePort } from './port.ts';
import { present } from './present.ts';
import { quote } from './quote.ts';
import { startRelay } from './relay.ts';
import { createSandbox, type Sandbox, type SandboxOptions } from './sandbox.ts';
import { until } from './until.ts';

const SSH = findProgram('ssh', process.env, ['/usr/bin']);
const SSHD = findProgram('sshd', process.env, ['/usr/sbin']);

export const hasSsh = Boolean(SSH && SSHD);
if (!hasSsh) console.warn('Tests of machines are skipped: they need ssh and sshd (openssh-client and openssh-server).');

type SshClient = Awaited<ReturnType<typeof makeClient>>;
type HostEntry = { address?: string; port: number; hostKey?: string; lines?: string[] };
type SshdOptions = {
  /** The login shell. */
  shell?: string;
  /** More lines of sshd's configuration. */
  sshd?: string[];
  address?: string;
  /** Words in front of sshd's command, as to enter a network namespace. */
  launcher?: string[];
};
type RemoteOptions = SshdOptions & {
  session?: string | null;
  herdr?: SandboxOptions['herdr'];
  /** More lines of ssh's configuration. */
  ssh?: string[];
};

/**
 * Another computer for the sandbox `local`, which reaches it as `ssh NAME`: a sandbox of its own behind a real sshd,
 * with a herdr session unless `session` is null. It ends with `local`. `relay` cuts, freezes and mends the network.
 */
export async function addRemote(
  local: Sandbox,
  name: string,
  { session = 'default', herdr: backend = true, ...options }: RemoteOptions = {},
) {
  const sandbox = await createSandbox({ herdr: backend });
  local.onDispose(sandbox.dispose);
  const client = await prepareSsh(local);
  const [sshd, herdr] = await Promise.all([
    startSshd(sandbox, client, options),
    session === null || !backend ? undefined : startHerdr(sandbox, session),
  ]);
  const relay = await startRelay(sshd.port);
  sandbox.onDispose(relay.close);
  client.addHost(name, { port: relay.port, hostKey: sshd.hostKey, lines: options.ssh });
  return { name, target: name, sandbox, herdr, sshd, relay };
}

const clients = new WeakMap<Sandbox, Promise<SshClient>>();

/** ssh finds ~/.ssh by the password file, so the sandbox gets an `ssh` on its PATH that reads a scratch configuration. */
export function prepareSsh(sandbox: Sandbox) {
  const client = clients.get(sandbox) ?? makeClient(sandbox);
  clients.set(sandbox, client);
  return client;
}

async function makeClient({ root, bin }: Sandbox) {
  const [config, key, known] = [join(root, 'ssh_config'), join(root, 'id'), join(root, 'known_hosts')];
  writeFileSync(config, '');
  writeFileSync(join(bin, 'ssh'), `#!/bin/sh\nexec ${quote(present(SSH, 'ssh'))} -F ${quote(config)} "$@"\n`, {
    mode: 0o755,
  });
  return {
    config,
    publicKey: await makeKey(key),
    /** Earlier `lines` win over the usual ones. With no `hostKey`, the host is unknown. */
    addHost(name: string, { address = '127.0.0.1', port, hostKey, lines = [] }: HostEntry) {
      const usual = [`HostName ${address}`, `Port ${port}`, `HostKeyAlias ${name}`, `IdentityFile ${key}`];
      const apart = ['IdentitiesOnly yes', 'IdentityAgent none', `UserKnownHostsFile ${known}`];
      // The default key exchange costs a tenth of a second of CPU at each login.
      const cheap = ['GlobalKnownHostsFile /dev/null', 'KexAlgorithms curve25519-sha256'];
      appendFileSync(config, [`Host ${name}`, ...lines, ...usual, ...apart, ...cheap, ''].join('\n'));
      if (hostKey) appendFileSync(known, `${name} ${hostKey}`);
    },
  };
}

export async function makeKey(path: string) {
  await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', '', '-f', path]);
  return readFileSync(`${path}.pub`, 'utf8');
}

/** A real sshd that lets the test's own user in, with the sandbox's environment. It runs as root or as anyone. */
export async function startSshd(sandbox: Sandbox, client: SshClient, options: SshdOptions = {}) {
  const { shell = '/bin/bash', sshd: lines = [], address = '127.0.0.1', launcher = [] } = options;
  const folder = mkdtempSync(join(sandbox.root, 'sshd'));
  const file = (name: string, text: string, mode?: number) => {
    writeFileSync(join(folder, name), text, { mode });
    return join(folder, name);
  };
  const hostKey = await makeKey(join(folder, 'host_key'));
  const variables = Object.entries({ ...sandbox.env, SHELL: shell }).map(([name, value]) => quote(`${name}=${value}`));
  // The account's shell cannot be chosen, so it hands the command on, untouched, to the one that is under test.
  const run = `exec env -i ${variables.join(' ')} ${quote(shell)} -c "$SSH_ORIGINAL_COMMAND"`;
  const config = [
    ...lines,
    `HostKey ${join(folder, 'host_key')}`,
    `AuthorizedKeysFile ${file('authorized_keys', client.publicKey)}`,
    `AllowUsers ${userInfo().username}`,
    `ForceCommand exec ${file('login', `#!/bin/sh\ncd ${quote(sandbox.home)} && ${run}\n`, 0o755)}`,
    // Nor may the account's shell read the real user's profile.
    `SetEnv HOME=${sandbox.root} ZDOTDIR=${sandbox.root}`,
    'AuthenticationMethods publickey',
    'PermitUserRC no',
    'StrictModes no',
    'PidFile none',
    'UsePAM no',
  ];
  // Root's sshd needs this empty folder, which its service would have made.
  if (process.getuid?.() === 0 && process.platform === 'linux')
    mkdirSync('/run/sshd', { recursive: true, mode: 0o755 });
  const command = [...launcher, present(SSHD, 'sshd'), '-De', '-f', file('sshd_config', `${config.join('\n')}\n`)];
  // Another process can take a free port before sshd does.
  return until('sshd to find a free port', async () => {
    const server = await listen(sandbox, command, address, await findFreePort());
    return server && { ...server, hostKey };
  });
}

const running = new Set<ChildProcess>();
process.on('exit', () => {
  for (const child of running) child.kill();
});

async function listen(sandbox: Sandbox, [program, ...args]: string[], address: string, port: number) {
  const child = spawn(present(program, 'program'), [...args, '-o', `ListenAddress=${address}:${port}`], {
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const stop = () => void child.kill();
  running.add(child.on('exit', () => running.delete(child)));
  sandbox.onDispose(stop);
  let log = '';
  let isOver = false;
  child.stderr.on('data', (text) => (log += text)).on('end', () => (isOver = true));
  await until('sshd to listen', () => log.includes('Server listening') || isOver, { intervalMs: 10 });
  if (isOver && !log.includes('Address already in use')) throw new Error(`sshd exited: ${log}`);
  return (
    !isOver && {
      port,
      pid: present(child.pid, 'pid of sshd'),
      stop,
      log: () => log,
      logins: () => log.match(/^Accepted /gm)?.length ?? 0,
    }
  );
}
