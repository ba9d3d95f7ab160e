import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, makeProject } from '../../testkit/mcp.ts';
import { describeSpread, format, interleave, median, row, timeAgentList } from '../measure.ts';
import type { Rig } from '../rig.ts';

const PROJECTS = 3;

type McpClient = Awaited<ReturnType<typeof connect>>;
type Inspected = { agents: unknown[]; panes: unknown[]; stale?: boolean };

/** What the tools cost a model's context, and how long `herdr_inspect` takes from a client's call to its result. */
export async function mcp(rig: Rig) {
  const world = { sandbox: rig.sandbox, clankie: await rig.settledService() };
  const [http, stdio] = [await connect(world), await connect(world, { over: 'stdio' })];
  const time = (inspect: () => Promise<Inspected>) => async () => {
    const start = performance.now();
    const { agents, panes, stale } = await inspect();
    if (stale || agents.length !== rig.agents.length || panes.length < agents.length)
      throw new Error('herdr_inspect gave the wrong fleet.');
    return performance.now() - start;
  };
  const agent = new Agent({ keepAlive: true });
  const probes = {
    stdio: time(() => stdio.use<Inspected>('inspect')),
    http: time(() => http.use<Inspected>('inspect')),
    bare: time(() => inspectBare(http, agent)),
  };
  const first = await probes.stdio();
  await sleep(rig.replayMs);
  const samples = await interleave(rig.scale(100), { ...probes, list: () => timeAgentList(rig) });
  const sizes = { tools: { tools: (await http.client.listTools()).tools }, skill: await http.use('skill') };
  const afterEdits = await timeAfterEdits(rig, stdio, probes.stdio);
  agent.destroy();
  await Promise.all([http.client.close(), stdio.client.close()]);
  // The service would go on watching the layout during the next figure.
  await rig.stopService();

  const size = (what: string, document: object, theirs: number, under: number) =>
    row({
      what,
      value: Buffer.byteLength(JSON.stringify(document)) / 1000,
      unit: 'KB',
      baseline: ["herdr-mcp's, from its source and notes", theirs],
      target: { under },
    });
  const speed = (what: string, values: number[], note = '') =>
    row({
      what: `\`herdr_inspect\` ${what}`,
      value: median(values),
      unit: 'ms',
      baseline: ['`herdr agent list`', median(samples.list)],
      target: { under: 0.3, ofBaseline: true },
      note: `median of ${describeSpread(values)}${note}`,
    });
  return [
    size('`tools/list`', sizes.tools, 19.7, 10),
    size('`herdr_skill`', sizes.skill, 23.5, 5),
    speed("on stdio, by the SDK's client", samples.stdio, `; the first, which asks herdr, took ${format(first)}`),
    speed("over HTTP, by the SDK's client", samples.http),
    speed('over HTTP, by a bare request', samples.bare),
    speed(`on stdio, straight after an edit, with ${PROJECTS} projects open`, afterEdits),
  ];
}

/** The slow case: Git is asked about the project that was written to. */
async function timeAfterEdits({ sandbox, herdr, scale }: Rig, { use }: McpClient, timeInspect: () => Promise<number>) {
  const shells = [];
  for (let count = 0; count < PROJECTS; count++) {
    shells.push(await herdr.addShell({ cwd: await makeProject(sandbox, `project${count}`, { a: '' }) }));
  }
  const samples = [];
  for (let count = 0; count < scale(20); count++) {
    await use('fs_write', { path: join(sandbox.home, 'project0/a'), content: `${count}`, overwrite: true });
    samples.push(await timeInspect());
  }
  for (const { workspace_id } of shells) await herdr.call('workspace.close', { workspace_id });
  return samples;
}

async function inspectBare({ url, headers }: McpClient, agent: Agent): Promise<Inspected> {
  const formats = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'herdr_inspect' } });
  const outgoing = request(`${url}/mcp`, { method: 'POST', agent, headers: { ...headers, ...formats } });
  const reply = await text((await once(outgoing.end(body), 'response'))[0]);
  return JSON.parse(JSON.parse(reply.slice(reply.indexOf('{'))).result.content[0].text);
}
