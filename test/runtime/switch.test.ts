import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import * as z from 'zod';
import manifest from '../../package.json' with { type: 'json' };
import { makeBackup } from '../../src/control/backup/backup.ts';
import { restoreBackup } from '../../src/control/backup/restore.ts';
import { stopLink } from '../../src/control/edge/link.ts';
import { stopService } from '../../src/control/lifecycle.ts';
import { findUnusedUpgrade, movePointer, savePointer } from '../../src/control/runtime/pointer.ts';
import { INSTALLED, readPointer, runtimeFiles } from '../../src/core/generation.ts';
import { Journal } from '../../src/core/journal.ts';
import { migrations } from '../../src/core/migrations.ts';
import { Store } from '../../src/core/store.ts';
import { readLinkStatus } from '../../src/integrations/link/state.ts';
import { EPOCH } from '../../src/integrations/mcp/contract.ts';
import { succeeded } from '../../src/integrations/mcp/result.ts';
import { Profiles } from '../../src/machines/profiles.ts';
import { LAUNCHER } from '../../testkit/clankie.ts';
import { connectTo, enrolDevice, simulateDevice, startEdge } from '../../testkit/edge.ts';
import { addPackages, beginningWith, callSteadily, crashWhile, spyInto } from '../../testkit/generations.ts';
import { addManager } from '../../testkit/supervisor/index.ts';
import { until } from '../../testkit/until.ts';
import { callingTool, createWorld } from '../../testkit/world.ts';

// One story, in order: each test begins with the installed package active, unless it says otherwise.
let world = null;
let clankie = null;
let makePackage = null;
let end = null;
let mark = '';
let project = '';
let spied = '';
let g1 = null;
let edge = null;
let app = null;

beforeAll(async () => {
  world = await createWorld({ start: false, onEnd: (dispose) => (end = dispose) });
  ({ clankie } = world);
  makePackage = addPackages(world.sandbox, clankie);
  [mark, project, spied] = ['crash', 'project', 'spied'].map((name) => join(world.sandbox.root, name));
  mkdirSync(project);
  const settings = clankie.readSettings();
  writeFileSync(clankie.places.settings, JSON.stringify({ ...settings, workstation: { roots: [project] } }));
  [edge] = await Promise.all([startEdge(world.sandbox), clankie.start()]);
  [app] = await Promise.all([connectTo(edge), enrolDevice(edge, clankie, 'desk')]);
});
afterAll(() => end());

const call = (name, input = {}, options = {}) => clankie.client.call(name, input, options);
const status = () => call('status').catch(() => undefined);
const untilRunning = (id) => until(`${id} to run`, async () => (await status())?.generation === id);
const receiptsOf = async (operation) =>
  (await call('receipt.list', { limit: 1000 })).receipts.filter((each) => each.operation === operation);
const showDevice = async () => (await app.use('devices')).devices[0];
// The link looks for newer code when it has answered.
const untilLinkRuns = (version) =>
  until(`the link to run ${version}`, async () => {
    await app.use('since');
    return (await showDevice()).link_version === version;
  });
const readLines = (file) => readFileSync(file, 'utf8').split('\n').slice(0, -1);
const installedFolders = () => readdirSync(runtimeFiles(clankie.places).generations);

test('a candidate that fails changes nothing, and leaves nothing behind', async () => {
  const { pid } = await status();
  const broken = makePackage('0.1.1', { 'bin/clankie.cjs': () => 'console.error("Unwell."); process.exit(9)' });
  const failure = await clankie.failure(['runtime', 'stage', broken]);
  expect(failure).toMatchObject({
    code: 'candidate_failed',
    message: 'It failed its trial on a copy of the store. It ended with exit code 9. Unwell.',
  });
  expect(await call('receipt.show', { id: failure.receipt_id })).toMatchObject({ delivery_state: 'not_delivered' });

  expect((await clankie.failure(['runtime', 'stage', 'clankie-0.2.tgz'])).code).toBe('not_found');
  expect([installedFolders(), (await status()).pid]).toEqual([[], pid]);
});

test('a trial starts and touches nothing, whatever waits in the store, and a key stages once', async () => {
  const agent = await world.herdr.addFake({ name: 'busy', status: 'working' });
  await until('the agent', async () => (await clankie.fleet()).agents[0]?.status === 'working');
  await call('tell', { target: agent.pane_id, text: 'Later.', wait: true, timeout: 0.01, blind: true });
  await call('job.start', { root: project, command: 'until [ -e end ]; do sleep 0.5; done; echo survived' });
  await stopService(clankie.places, () => {});
  await world.herdr.setStatus(agent.pane_id, 'idle');
  // A machine to connect to, and an edit that a service clears up after when it starts.
  const store = new Store(clankie.places.store);
  const profiles = new Profiles(store, new Journal(store));
  const machine = profiles.add('far', `ssh://${new URL(world.model.url).host}`, 'default');
  const fresh = join(project, 'half-written');
  writeFileSync(fresh, '');
  const swaps = [{ path: join(project, 'edited'), fresh, kept: `${fresh}.old`, isNew: true, hash: 'x' }];
  store.run('INSERT INTO file_swaps (plan) VALUES (?)', JSON.stringify({ swaps, newFolders: [] }));

  const candidate = makePackage('0.2.0', beginningWith(crashWhile(mark), spyInto(spied)));
  const stage = ['runtime', 'stage', candidate, '--key', 'one'];
  const staged = await clankie.json(stage);
  expect(staged).toMatchObject({ generation: { id: 'g1', version: '0.2.0' }, warnings: [], replayed: false });
  expect(await clankie.json(stage)).toEqual({ ...staged, replayed: true });
  g1 = staged.generation;
  expect(installedFolders()).toHaveLength(1);
  expect([readLines(spied), agent.submissions(), existsSync(fresh)]).toEqual([['serve --trial'], [], true]);

  profiles.remove(machine);
  store.close();
  expect((await clankie.start()).generation).toBe('installed');
  await expect.poll(agent.submissions).toEqual(['Later.']);
  expect(existsSync(fresh)).toBe(false);
  expect(await receiptsOf('runtime.stage')).toContainEqual(expect.objectContaining({ id: staged.receipt_id }));
});

test('an activation outlives its command, and fails no call on the socket or through the Edge', async () => {
  const { url } = await status();
  const { token } = await call('client.add', { name: 'script' });
  const identify = async () => ({
    agents: (await clankie.fleet()).agents.map(({ ref, terminal_id }) => [ref, terminal_id]),
    device: (await showDevice()).device_id,
    link: readLinkStatus(clankie.places).pid,
    ownerToken: readFileSync(clankie.places.token, 'utf8'),
    connectorToken: app.saved.tokens.access_token,
  });
  const before = await identify();
  const waitFor = (file) => ({
    project_root: project,
    command: `echo ${file} >> began; until [ -e ${file} ]; do sleep 0.2; done; echo finished`,
    timeout_ms: 60_000,
  });
  const write = (name) => ({ path: join(project, name), content: 'x' });
  const steady = [
    callSteadily((count) => call('fs.write', write(`local${count}`)), { callers: 1 }),
    callSteadily((count) => app.use('fs_write', write(`remote${count}`))),
  ];
  // One ends while the old generation drains, and the other only when the new one runs.
  const [short, long] = [call('exec', waitFor('drained')), app.use('exec', waitFor('switched'))];
  await expect.poll(() => readLines(join(project, 'began'))).toHaveLength(2);

  const { subprocess } = clankie.follow(['runtime', 'activate', '--key', 'two']);
  await until('the trial', () => existsSync(runtimeFiles(clankie.places).trial), { intervalMs: 5 });
  subprocess.kill('SIGKILL');
  await until('the drain', () => existsSync(runtimeFiles(clankie.places).switching), { intervalMs: 5 });
  const headers = { authorization: `Bearer ${token}` };
  const refused = await fetch(`${url}/v1/fleet`, { method: 'POST', headers });
  expect([refused.status, (await refused.json()).error.code]).toEqual([503, 'service_switching']);
  writeFileSync(join(project, 'drained'), '');
  expect((await short).output).toBe('finished\n');

  const result = await clankie.json(['runtime', 'activate', '--key', 'two']);
  expect(result).toMatchObject({ from: 'installed', to: 'g1', running: true, cut: 0, replayed: true });
  expect(existsSync(join(result.backup, 'clankie.db'))).toBe(true);
  writeFileSync(join(project, 'switched'), '');
  expect(await long).toMatchObject({ output: 'finished\n', idempotent_replay: true });
  expect(readLines(join(project, 'began')).sort()).toEqual(['drained', 'switched']);
  await untilLinkRuns('0.2.0');
  await Promise.all(steady.map(({ untilMore }) => untilMore()));
  const [local, remote] = await Promise.all(steady.map(({ stop }) => stop()));
  expect([...local.errors, ...remote.errors]).toEqual([]);
  expect(await receiptsOf('fs.write')).toHaveLength(local.replies.length + remote.replies.length);

  const answer = await fetch(`${url}/v1/status`, { method: 'POST', headers });
  expect(await answer.json()).toMatchObject({ generation: 'g1', version: '0.2.0', url });
  expect(await identify()).toEqual(before);
  const [{ session_id }] = (await call('job.list')).jobs.filter(({ command }) => command.includes('survived'));
  writeFileSync(join(project, 'end'), '');
  await until('the job', async () => JSON.stringify(await call('job.read', { session_id })).includes('survived\\n'));
  expect(await receiptsOf('runtime.activate')).toMatchObject([{ id: result.receipt_id, delivery_state: 'delivered' }]);
  // So the spy's silence in a trial means something.
  expect(readLines(spied)).toEqual(expect.arrayContaining(['serve', 'child_process', 'net.client.socket']));
});

test('with g1 active, every way in runs it, and an upgrade of the installed package is announced', async () => {
  expect(await clankie.json(['version'])).toEqual({ version: '0.2.0' });
  expect(readFileSync(join(clankie.places.bin, 'clankie'), 'utf8')).toContain(LAUNCHER);
  expect((await clankie.json(['service', 'print'])).text).toContain(LAUNCHER);
  expect(findUnusedUpgrade(clankie.places)).toBeNull();

  savePointer(clankie.places, { ...readPointer(clankie.places), installed: 'as it was before npm replaced it' });
  expect((await clankie.run(['status'])).stderr).toContain(
    `The installed package has changed, to ${manifest.version},`,
  );
});

test('the captain can roll back from its shell: its turn ends first, and later writes stay', async () => {
  world.model.script = callingTool('bash', { command: 'clankie runtime rollback' });
  const written = (await receiptsOf('fs.write')).length;
  expect((await call('ask', { text: 'Go back.' })).reply).toContain('Clankie will switch when this turn ends.');
  await untilRunning('installed');
  await until('the receipt', async () => (await receiptsOf('runtime.rollback'))[0]?.delivery_state === 'delivered');
  expect(await receiptsOf('fs.write')).toHaveLength(written);
  expect((await call('conversation.history')).messages.at(-1).text).toContain('will switch');
  await untilLinkRuns(manifest.version);
});

test('a drain that is given up leaves the service as it was', async () => {
  world.model.script = () => 'Aye.';
  const { pid } = await status();
  const left = new AbortController();
  for await (const step of clankie.client.watch('runtime.drain', {}, left.signal)) if (!step.waiting_for) left.abort();
  expect((await call('ask', { text: 'Still there?' })).reply).toBe('Aye.');
  expect((await status()).pid).toBe(pid);
});

test('a generation that does not start is rolled back, and no call through the Edge fails', async () => {
  writeFileSync(mark, '');
  const steady = callSteadily(() => app.use('since'), { callers: 1 });
  expect(await clankie.failure(['runtime', 'activate', 'g1'])).toMatchObject({
    code: 'rolled_back',
    message:
      'g1 did not start, so installed is active again. It crashed or was killed. A fault that only shows for real.',
  });
  rmSync(mark);
  expect((await steady.stop()).errors).toEqual([]);
  expect((await status()).generation).toBe('installed');
});

test('a generation that dies later is rolled back with no command running, and the owner is told', async () => {
  await clankie.json(['runtime', 'activate']);
  await call('client.add', { name: 'later' });
  await clankie.kill();
  await untilRunning('installed');
  expect((await call('client.list')).clients.map((client) => client.name)).toContain('later');
  expect((await clankie.events()).findLast(({ type }) => type === 'alert').text).toMatch(
    /^Clankie went back from g1 to installed/,
  );
  expect((await clankie.json(['runtime', 'list'])).generations).toMatchObject([
    { id: 'g1', state: 'rolled_back' },
    { id: 'installed', state: 'active' },
  ]);
});

test("a replaced generation's result is not passed on, and a link that dies on probation brings a rollback", async () => {
  // The link may have followed the last test's activation, and must start anew to be on this probation.
  await untilLinkRuns(manifest.version);
  const command = 'echo once >> fenced; until [ -e moved ]; do sleep 0.2; done';
  const inFlight = app.use('exec', { project_root: project, command, timeout_ms: 60_000 });
  await until('the call to begin', () => existsSync(join(project, 'fenced')));
  // As if whoever made the switch had died right after it, with no drain and no watcher.
  const terms = { previous: INSTALLED, canGoBack: true, probationUntil: Date.now() + 300_000, failed: null };
  movePointer(clankie.places, { active: g1, ...terms });
  writeFileSync(join(project, 'moved'), '');
  expect(await inFlight).toMatchObject({ exit_code: 0, idempotent_replay: true });
  expect([(await status()).generation, readLines(join(project, 'fenced'))]).toEqual(['g1', ['once']]);

  await untilLinkRuns('0.2.0');
  process.kill(readLinkStatus(clankie.places).pid, 'SIGKILL');
  await until('the link to be back', async () => (await showDevice()).link_version === manifest.version);
  expect((await app.call('clankie.status')).result.generation).toBe('installed');
  expect(readPointer(clankie.places).failed).toEqual({ id: 'g1', reason: 'Its link crashed or was killed.' });
});

test('a switch is refused while no service could start again', async () => {
  const { pid } = await status();
  const saved = clankie.readSettings();
  writeFileSync(clankie.places.settings, JSON.stringify({ ...saved, herdr: { ...saved.herdr, session: 'gone' } }));
  const refusal = await clankie.failure(['runtime', 'activate']);
  writeFileSync(clankie.places.settings, JSON.stringify(saved));
  expect([refusal.code, (await status()).pid]).toEqual(['herdr_session_unavailable', pid]);
});

test("a hosted Edge's backup, made while it runs, brings back its devices and its connectors' tokens", async () => {
  const { places } = edge.owner;
  const { path } = await makeBackup(places, world.sandbox.root);
  await edge.kill();
  rmSync(places.state, { recursive: true });
  await restoreBackup(places, path);
  await edge.start();
  expect((await showDevice()).name).toBe('desk');
});

test('a link whose calls always overlap is renewed all the same, and none of them fails', async () => {
  const device = await simulateDevice(edge, 'busy');
  const answering = (by) => ({ answer: () => sleep(150 + Math.random() * 150, { result: succeeded({ by }) }) });
  let isDue = false;
  const old = device.link(answering('old'), { isRenewable: () => isDue });
  await old.is('connected');
  const steady = callSteadily(() => app.use('since', { device: 'busy' }), { callers: 5, pauseMs: 0 });
  await steady.untilMore();
  isDue = true;
  expect(await old.ended).toBe('renew');
  const next = device.link(answering('new'));
  await steady.untilMore();
  const { replies, errors } = await steady.stop();
  next.stop();
  expect([errors, replies[0].by, replies.at(-1).by]).toEqual([[], 'old', 'new']);
});

test('a migration and a new epoch need confirming, and a unit starts the generation', async () => {
  // The stand-in for the manager keeps one unit.
  await stopLink(clankie.places);
  rmSync(join(clankie.places.secrets, 'edge-device.json'));
  await edge.kill();
  const asked = addManager(world.sandbox);
  await clankie.json(['service', 'install']);

  const candidate = makePackage('0.3.0', {
    'src/core/migrations.ts': (text) => text.replace(/\];\s*$/, "'CREATE TABLE novelty (id TEXT) STRICT'];"),
    'src/integrations/mcp/contract.ts': (text) =>
      text.replace('View an image', 'See an image').replace(`EPOCH = ${EPOCH}`, `EPOCH = ${EPOCH + 1}`),
  });
  const { warnings } = await clankie.json(['runtime', 'stage', candidate]);
  expect(warnings).toEqual([
    `g2 migrates the store to format ${migrations.length + 1}, which installed cannot read, so it cannot be rolled back.`,
    `g2 has other MCP tools (epoch ${EPOCH + 1}, after ${EPOCH}), so connectors must be refreshed.`,
  ]);
  const refusal = await clankie.failure(['runtime', 'activate']);
  expect(refusal).toMatchObject({ code: 'confirmation_required', message: warnings.join(' ') });
  expect(await clankie.json(['runtime', 'activate', '--yes'])).toMatchObject({ to: 'g2', can_roll_back: false });
  expect(await status()).toMatchObject({ generation: 'g2', supervisor: expect.any(String) });
  expect(asked()).toContain('exit 75');
});

test('with g2 active, a rollback is refused, and only the owner puts the backup over later writes', async () => {
  await call('pause', {}, { key: 'after the migration' });
  expect((await clankie.failure(['runtime', 'rollback'])).code).toBe('rollback_impossible');
  expect(await status()).toMatchObject({ generation: 'g2', paused: true });

  await clankie.json(['stop']);
  expect((await clankie.json(['restore'])).later_receipts).toBeGreaterThan(0);
  expect(await clankie.json(['runtime', 'rollback', '--yes'])).toMatchObject({ to: 'installed', running: false });
  const store = new Store(clankie.places.store);
  const receipt = store.row(z.any(), "SELECT delivery_state FROM receipts WHERE key = 'after the migration'");
  store.close();
  expect(receipt).toEqual({ delivery_state: 'delivery_unknown' });
});
