import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { startRelay } from '../testkit/relay.ts';
import type { Sandbox } from '../testkit/sandbox.ts';
import { prepareSsh, startSshd } from '../testkit/sshd.ts';

const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
const PROBE = 'ip link add name v0 type veth peer name v1 && nft add table inet t';
// This adds nothing to OpenSSH's own list, and so undoes the tests' cheaper choice.
const lines = ['KexAlgorithms +curve25519-sha256'];

export type HostLink = { cut(): unknown; mend(): unknown };
type Network = { kind: string; addHost(name: string, sandbox: Sandbox): Promise<HostLink> };

/**
 * `addHost(name, sandbox)` puts an sshd for that sandbox on the network, and gives `cut` and `mend`. As root, each has a
 * network namespace, ssh runs in another, and a cut is nftables dropping packets. This computer's own network is never
 * changed. Otherwise a relay on loopback stops passing bytes.
 */
export async function buildNetwork(local: Sandbox): Promise<Network> {
  const ssh = await prepareSsh(local);
  const { failed } = await execa('unshare', ['-n', 'sh', '-c', PROBE], { env, reject: false });
  if (failed) {
    return {
      kind: 'a relay on loopback',
      async addHost(name, sandbox) {
        const { port, hostKey } = await startSshd(sandbox, ssh);
        const relay = await startRelay(port);
        local.onDispose(relay.close);
        ssh.addHost(name, { port: relay.port, hostKey, lines });
        return { cut: relay.freeze, mend: relay.mend };
      },
    };
  }

  const hub = await makeNamespace(local);
  const wrapper = join(local.bin, 'ssh');
  const before = readFileSync(wrapper, 'utf8');
  writeFileSync(wrapper, before.replace('exec ', `exec ${hub.launcher.join(' ')} `));
  let count = 0;
  return {
    kind: 'network namespaces and nftables',
    async addHost(name, sandbox) {
      const [number, own] = [++count, await makeNamespace(local)];
      const [near, address] = [`10.77.${number}.1`, `10.77.${number}.2`];
      await hub.run(`ip link add name v${number} type veth peer name eth0 netns ${own.pid}
        ip address add ${near}/24 dev v${number}; ip link set v${number} up`);
      await own.run(`ip address add ${address}/24 dev eth0; ip link set eth0 up`);
      ssh.addHost(name, { address, lines, ...(await startSshd(sandbox, ssh, { address, launcher: own.launcher })) });
      const drop = (hook: string) => `chain ${hook} { type filter hook ${hook} priority 0; policy drop; };`;
      return {
        cut: () => own.run(`nft 'table inet cut { ${drop('input')} ${drop('output')} }'`),
        mend: () => own.run('nft delete table inet cut'),
      };
    },
  };
}

/** A namespace lasts as long as a `cat` that ends with this process. */
async function makeNamespace(sandbox: Sandbox) {
  const holder = spawn('unshare', ['-n', 'sh', '-c', 'echo; exec cat'], { stdio: ['pipe', 'pipe', 'inherit'] });
  sandbox.onDispose(() => void holder.stdin.end());
  await once(holder.stdout, 'data');
  const launcher = ['nsenter', '-t', `${holder.pid}`, '-n'];
  const run = (script: string) => execa('nsenter', [...launcher.slice(1), 'sh', '-ec', script], { env });
  return { pid: holder.pid, launcher, run };
}
