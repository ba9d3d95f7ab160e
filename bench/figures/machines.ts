import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { limits } from '../../src/core/limits.ts';
import { interpose } from '../../testkit/herdr/proxy.ts';
import type { AgentRecord } from '../../testkit/herdr/records.ts';
import { type HerdrSession, startHerdr } from '../../testkit/herdr/session.ts';
import { startModel } from '../../testkit/model.ts';
import { present } from '../../testkit/present.ts';
import { createSandbox, type Sandbox } from '../../testkit/sandbox.ts';
import { hasSsh } from '../../testkit/sshd.ts';
import { until } from '../../testkit/until.ts';
import { describeSpread, format, interleave, mean, median, readStopwatch, row, time } from '../measure.ts';
import { buildNetwork, type HostLink } from '../network.ts';
import type { Rig, Service } from '../rig.ts';

const READ_SLEEP_MS = 100;
// `timeProgram` would block this process, and with it a relay that the login has to pass.
const STOPWATCH = 'start=$EPOCHREALTIME; "$@" </dev/null >/dev/null || exit; echo $start $EPOCHREALTIME';

type Remote = HostLink & { name: string; sandbox: Sandbox; herdr: HerdrSession; agents: AgentRecord[] };

/** Ten machines of ten agents, each behind its own sshd, beside the bound session. One is a real pi. --quick has two of two. */
export async function machines(rig: Rig) {
  if (!hasSsh) throw new Error('This figure needs ssh and sshd.');
  await rig.stopService();
  const size = rig.scale(10);
  const network = await buildNetwork(rig.sandbox);
  const remotes: Remote[] = [];
  for (let number = 1; number <= size; number++) {
    const sandbox = await createSandbox();
    rig.sandbox.onDispose(sandbox.dispose);
    const herdr = await startHerdr(sandbox);
    const fakes = number === size ? size - 1 : size;
    const agents = await herdr.addFakes(fakes, (index) => ({ name: `agent-${index + 1}`, status: 'screen' }));
    const name = `m${number}`;
    remotes.push({ name, sandbox, herdr, agents, ...(await network.addHost(name, sandbox)) });
  }
  const victim = present(remotes.at(-1), 'machine');
  const model = await startModel(() => 'ok');
  rig.sandbox.onDispose(model.close);
  const pi = await victim.herdr.addPi({ name: 'real', model });
  await network.addHost('detour', victim.sandbox);

  const lead = async (targetOf: (remote: Remote) => string) => {
    const service = await rig.serve();
    const add = (remote: Remote) =>
      service.client.call('machine.add', { label: remote.name, target: targetOf(remote) });
    await Promise.all(remotes.map(add));
    const total = rig.agents.length + size * size;
    await until('the whole fleet', async () => (await service.fleet()).agents.length === total);
    await sleep(rig.replayMs);
    return service;
  };
  const setting = `${size} machines of ${size} agents, by ${network.kind}`;
  const service = await lead(({ name }) => name);
  const calls = await measureCalls(rig, service, present(remotes[0], 'machine'), setting);
  // Its twin reaches the last machine by a way that is never cut, so that turns can be compared in pairs.
  const twin = await lead((remote) => (remote === victim ? 'detour' : remote.name));
  const cuts = await measureCuts(rig, service, twin, victim, pi, setting);
  await Promise.all([service.stop(), twin.stop()]);
  await Promise.all(remotes.map(({ herdr }) => herdr.stop('SIGKILL')));
  return [...calls, ...cuts];
}

async function measureCalls(rig: Rig, service: Service, { name, sandbox, agents }: Remote, setting: string) {
  const options = { env: rig.sandbox.env, extendEnv: false };
  const getAgent = (target: string) => async () => {
    await sleep(Math.random() * 20);
    return time(() => service.client.call('herdr.read', { method: 'agent.get', params: { target } }));
  };
  const echo = execa('ssh', [name, 'cat'], { ...options, buffer: false });
  const probes = {
    local: getAgent(`local/${rig.herdr.name}/${rig.agents[0].pane_id}`),
    remote: getAgent(`ssh/${name}/default/${agents[0]?.pane_id}`),
    async fresh() {
      const { stdout } = await execa(
        'bash',
        ['-c', STOPWATCH, 'bash', 'ssh', name, sandbox.herdr.path, 'agent', 'list'],
        options,
      );
      return readStopwatch(stdout);
    },
    trip: () => time(() => Promise.all([once(echo.stdout, 'data'), echo.stdin.write('\n')])),
  };
  await interleave(3, probes);
  const samples = await interleave(rig.scale(100), probes);
  echo.stdin.end();
  await echo;
  const [local, remote, trip] = [median(samples.local), median(samples.remote), median(samples.trip)];
  const slept = samples.remote.filter((ms) => ms > READ_SLEEP_MS).length;
  const note = `median of ${describeSpread(samples.remote)}, mean ${format(mean(samples.remote))}, ${slept} over ${READ_SLEEP_MS}`;
  return [
    row({
      what: 'A remote call',
      value: remote,
      unit: 'ms',
      baseline: ["the local call, two round trips and herdr's read sleep", local + 2 * trip + READ_SLEEP_MS],
      target: { atMost: 1, ofBaseline: true },
      note: `${note}; local ${format(local)}, round trip ${format(trip)}; ${setting}`,
    }),
    row({
      what: 'A remote call, against a login',
      value: remote,
      unit: 'ms',
      baseline: ['a fresh `ssh HOST herdr agent list`', median(samples.fresh)],
      target: { atMost: 0.25, ofBaseline: true },
      note: `mean ${format(mean(samples.remote))}; baseline ${describeSpread(samples.fresh)}`,
    }),
  ];
}

async function measureCuts(
  rig: Rig,
  service: Service,
  twin: Service,
  victim: Remote,
  agent: AgentRecord,
  setting: string,
) {
  const { model } = rig;
  let reachedAt = 0;
  model.script = () => {
    reachedAt = performance.now();
    return 'ok';
  };
  const timeTurn = (each: Service) => async () => {
    await sleep(Math.random() * 200);
    const start = performance.now();
    await each.client.call('ask', { text: 'who needs me?' });
    if (!model.requests.pop()?.text.includes('Machines: ')) throw new Error('The turn had no census of machines.');
    return reachedAt - start;
  };
  const probes = {
    cut: timeTurn(service),
    whole: timeTurn(twin),
    fleet: () => time(service.fleet),
    wholeFleet: () => time(twin.fleet),
  };
  await interleave(5, probes);

  const transcript = present(agent.agent_session, 'session of pi').value;
  const proxy = await interpose(victim.herdr);
  const moments = { 'after the paste': 'pane.send_input', 'after Enter': 'agent.send_keys' };
  const rounds: Record<keyof typeof probes, number[]>[] = [];
  const prompts = [];
  const linkOf = async () => (await service.fleet()).machines.find(({ id }) => id === victim.name);
  for (const [moment, method] of Object.entries(moments)) {
    const text = `Cut off ${moment}`;
    const tell = () =>
      service.client.call('tell', { target: `ssh/${victim.name}/default/${agent.pane_id}`, text }, { key: moment });
    // herdr acts, and the network goes before its reply does.
    const cutting = Promise.withResolvers();
    proxy.rewrite(method, async () => cutting.resolve(await victim.cut()), { times: 1 });
    const telling = tell();
    await Promise.race([cutting.promise, telling]);
    // Through the time in which the cut is not known yet, and beyond.
    const endAt = performance.now() + (limits.machineSilenceSeconds + 5) * 1000;
    while (performance.now() < endAt) rounds.push(await interleave(2, probes));
    if (!(await linkOf())?.stale) throw new Error('The machine that was cut off is not stale.');
    await victim.mend();
    await until('the machine to be back', async () => (await linkOf())?.reachable);
    const { id } = await telling;
    await tell();
    await sleep((limits.evidenceSeconds + 2) * 1000);
    const { delivery_state } = await service.client.call('receipt.show', { id });
    const records = existsSync(transcript) ? readFileSync(transcript, 'utf8') : '';
    const runs = records.split(text).length - 1;
    if (delivery_state === (runs > 0 ? 'not_delivered' : 'delivered'))
      throw new Error(`A prompt that ran ${runs} times is ${delivery_state}.`);
    prompts.push({ runs, told: `${moment}: ran ${runs}, ${delivery_state}` });
  }
  model.script = undefined;

  const all = (name: keyof typeof probes) => rounds.flatMap((round) => round[name]);
  const [cut, whole, fleet, wholeFleet] = [all('cut'), all('whole'), all('fleet'), all('wholeFleet')];
  return [
    row({
      what: 'The fleet while a machine is cut off, worst',
      value: Math.max(...fleet),
      unit: 'ms',
      baseline: ['the worst with none cut off', Math.max(...wholeFleet)],
      target: { under: READ_SLEEP_MS },
      note: `median ${format(median(fleet))} of ${describeSpread(fleet)}; the target is less than one remote call; ${setting}`,
    }),
    row({
      what: "A turn's preparation while a machine is cut off",
      value: median(cut),
      unit: 'ms',
      baseline: ['with none cut off', median(whole)],
      target: { under: 1.1, ofBaseline: true },
      note: `median of ${describeSpread(cut)}; baseline ${describeSpread(whole)}`,
    }),
    row({
      what: 'Runs of a prompt that was cut off and sent again, most',
      value: Math.max(...prompts.map(({ runs }) => runs)),
      unit: 'runs',
      baseline: ['with no cut', 1],
      target: { atMost: 1 },
      note: prompts.map(({ told }) => told).join('; '),
    }),
  ];
}
