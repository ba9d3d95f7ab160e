import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { limits } from '../../src/core/limits.ts';
import { openDatabase } from '../../src/core/sqlite.ts';
import { localHost } from '../../src/hosts/local.ts';
import { findProgram } from '../../src/hosts/programs.ts';
import { SshConnection } from '../../src/hosts/ssh/connection.ts';
import { gitRemote } from '../../src/hosts/ssh/git.ts';
import { remoteRunner } from '../../src/hosts/ssh/runner.ts';
import { codeOf, times, tryLimit } from '../../testkit/limits.ts';
import { quote } from '../../testkit/quote.ts';
import { addRemote, hasSsh, prepareSsh, startSshd } from '../../testkit/sshd.ts';
import { until } from '../../testkit/until.ts';
import { connect, createHome, failureOf, NEVER, untilLink } from './support.ts';

const AWKWARD = ` it's "$HOME" \`id\` \\n\\c\\0101 !! %s *; \u0081é🙂\n\tsecond line \n`;
// What an owner may have set up for logging in by hand.
const BY_HAND = [
  'RequestTTY force',
  'RemoteCommand tmux attach',
  'ControlMaster auto',
  'ControlPersist 1h',
  'ControlPath /nonexistent/%C',
  'LocalForward /nonexistent/socket 127.0.0.1:9',
  'ExitOnForwardFailure yes',
  'LogLevel QUIET',
];

const has = (program) => findProgram(program, { PATH: '/usr/bin:/bin:/opt/homebrew/bin' });
const isAlive = async (pid) => Boolean(await localHost.process(pid));

describe.skipIf(!hasSsh)('a machine behind a real sshd', async () => {
  if (!hasSsh) return test('needs sshd');
  const home = await createHome();
  const banner = join(home.root, 'banner');
  writeFileSync(banner, 'Host key verification failed.\n{"sessions":[]}\n');
  const remote = await addRemote(home, 'far', { ssh: BY_HAND, sshd: [`Banner ${banner}`] });
  const { sandbox, relay, sshd } = remote;
  // herdr is only where the login profile says, and the other profile talks.
  mkdirSync(join(sandbox.home, 'tools'));
  renameSync(sandbox.herdr.path, join(sandbox.home, 'tools/herdr'));
  sandbox.herdr.path = join(sandbox.home, 'tools/herdr');
  appendFileSync(join(sandbox.home, '.bash_profile'), 'echo Welcome; PATH=$HOME/tools:$PATH\n');
  const machine = await connect(home, 'far');
  const { host, runner } = machine;
  const inFolder = (name) => join(sandbox.home, name);

  /** A command that has started a child, and the child's pid. */
  async function startCheck(name, signal = NEVER) {
    const ended = runner.shell(sandbox.home, `sleep 600 & echo $! > ${name}; wait`, 600, signal);
    ended.catch(() => {});
    const pid = await until('the check', () => existsSync(inFolder(name)) && +readFileSync(inFolder(name), 'utf8'));
    return { ended, pid };
  }

  test("calls share one login, whatever the owner's configuration says", async () => {
    expect(machine.link()).toMatchObject({ state: 'up', epoch: 1, fault: null });
    const pane = await remote.herdr.addShell();
    expect((await machine.herdr.findPane(pane.pane_id)).terminalId).toBe(pane.terminal_id);
    let printed = '';
    expect(await machine.runHerdr(['--version'], NEVER, (text) => (printed += text))).toBe(0);
    expect(printed).toMatch(/^herdr \d\S+\n$/);
    const { leader } = await machine.herdr.foreground(pane.pane_id);
    expect((await machine.measureTerminal(leader)).cols).toBeGreaterThan(10);
    const runs = await Promise.all(Array.from({ length: 6 }, (_, at) => runner.run('/', ['echo', `${at}`])));
    expect(runs.map(({ output }) => Number(output))).toEqual([...runs.keys()]);
    expect(machine.folders().worktrees).toBe(inFolder('.local/state/clankie-remote/worktrees'));
    expect(sshd.logins()).toBe(1);
  });

  test('files and processes look as they do from that machine', async () => {
    const folder = inFolder(AWKWARD);
    const [file, missing, pipe] = [AWKWARD, `${AWKWARD}/missing`, 'pipe'].map((name) => join(folder, name));
    mkdirSync(folder);
    writeFileSync(file, Buffer.from(Array.from({ length: 300_000 }, (_, at) => at % 256)));
    utimesSync(file, 1, 1_700_000_000.25);
    execFileSync('mkfifo', [pipe]);
    const env = { HOME: '/own', WANTED: 'a b\nc', SECRET: 'x\nWANTED=no', EMPTY: '' };
    const child = spawn('/bin/sh', ['-c', 'exec 5>held; echo; read _'], { env, cwd: sandbox.home });
    onTestFinished(() => child.kill());
    await once(child.stdout, 'data');
    const look = async (host) => ({
      parts: await Promise.all(
        [
          [file, 1, 40],
          [file, 4, 1e9],
          [file, 400_000, 2],
          [file, 0, 0],
          ...[missing, folder, pipe, `${file}\0`].map((path) => [path, 0, 2]),
        ].map(async (args) => (await host.readPart(...args)).toString('base64')),
      ),
      stats: [await host.stat(file), await host.stat(missing)],
      lists: [(await host.list(folder)).sort(), await host.list(missing), await host.list(file)],
      process: { ...(await host.process(child.pid, ['WANTED', 'EMPTY'])), startedAt: 0 },
      gone: [await host.process(2 ** 22 + 1), await host.openFiles(2 ** 22 + 1)],
      open: await host.openFiles(child.pid),
    });
    const seen = await look(host);
    expect(seen).toEqual(await look(localHost));
    expect([seen.process.environment, seen.open]).toEqual([
      { WANTED: 'a b\nc' },
      expect.arrayContaining([inFolder('held')]),
    ]);
    expect((await host.process(child.pid)).startedAt).toBeGreaterThan(performance.timeOrigin - 1500);
  });

  test.skipIf(!has('sqlite3'))('a database is read, where there is an sqlite3', async () => {
    const database = openDatabase(inFolder('a.db'));
    database.exec('CREATE TABLE t (a TEXT, n INTEGER)');
    database.prepare('INSERT INTO t VALUES (?, 7)').run(AWKWARD);
    database.close();
    const sql = "SELECT a, n, '?' AS mark FROM t WHERE a = ? AND n > ?";
    expect(await host.query(inFolder('a.db'), sql, [AWKWARD, -1])).toEqual([{ a: AWKWARD, n: 7, mark: '?' }]);
    expect(await host.query(inFolder('a.db'), sql, ['other', 1])).toEqual([]);
    expect(await host.query(inFolder('none.db'), sql)).toEqual([]);
    await expect(host.query(inFolder('a.db'), 'SELECT 1 FROM u')).rejects.toThrow('no such table');
  });

  test('a watcher hears of its own files, and not of others', async () => {
    const [own, other] = [vi.fn(), vi.fn()];
    onTestFinished(host.watch([inFolder('watched')], own));
    onTestFinished(host.watch([inFolder('other')], other));
    await until('the first look', () => own.mock.calls.length > 0 && other.mock.calls.length > 0);
    mkdirSync(inFolder('watched'));
    writeFileSync(inFolder('watched/file'), 'a');
    await until('the folder', () => own.mock.calls.length === 2);
    writeFileSync(inFolder('watched/file'), 'ab');
    await until('the file', () => own.mock.calls.length === 3);
    expect(other).toHaveBeenCalledTimes(1);
  });

  test("a program's own failure is a value, 255 too", async () => {
    const script = 'echo out; echo err >&2; exit 255';
    expect(await runner.run('/', ['sh', '-c', script])).toEqual({
      exitCode: 255,
      output: 'out\n',
      problem: 'err',
      isCut: false,
    });
    expect(await runner.shell('/', script, 60, NEVER)).toMatchObject({ exitCode: 255, output: 'out\nerr\n' });
    expect((await runner.shell('/', 'kill -9 0', 60, NEVER)).exitCode).toBe(137);
    expect((await runner.run('/nonexistent', ['true'])).exitCode).toBe(127);
    expect(await runner.run('/', ['yes'], { maxLength: 4 })).toMatchObject({ output: 'y\ny\n', isCut: true });
    expect(await runner.findFirst(['no-such-agent', 'herdr'])).toBe('herdr');
  });

  // In this process: no caller of the service can put so many reads in line.
  tryLimit('machineQueue', 'a full queue is answered in order, and more are refused', async (most) => {
    // Not by the relay, which would be silent while this process is busy.
    (await prepareSsh(home)).addHost('direct', sshd);
    const connection = await SshConnection.open('direct', home.root, NEVER);
    onTestFinished(() => connection.close());
    const answers = times(most * 5, (at) =>
      connection.runScript(`echo ${at}`).then(
        ({ output }) => Number(output),
        ({ code }) => code,
      ),
    );
    expect(await Promise.all(answers)).toEqual(times(most * 5, (at) => (at < most ? at : 'limit_exceeded')));
    expect(String((await connection.runScript('echo more')).output)).toBe('more\n');

    const programs = times(most * 2, () => codeOf(remoteRunner(() => connection).run('/', ['true'])));
    connection.close();
    const taken = most + limits.machinePrograms;
    expect(await Promise.all(programs)).toEqual(
      times(most * 2, (at) => (at < taken ? 'machine_unreachable' : 'limit_exceeded')),
    );
  });

  test('a command ends with all that it started: when it is over, cancelled, or cut off', async () => {
    const left = await runner.shell('/', 'sleep 600 & echo $!', 60, NEVER);
    const cancelling = new AbortController();
    const [cancelled, cut] = await Promise.all([startCheck('one', cancelling.signal), startCheck('two')]);
    cancelling.abort();
    expect((await cancelled.ended).exitCode).toBe(null);
    await until('both to end', async () => !(await isAlive(cancelled.pid)) && !(await isAlive(Number(left.output))));
    expect(await isAlive(cut.pid)).toBe(true);

    relay.freeze();
    const inFlight = [host.stat('/'), runner.run('/', ['true']), cut.ended].map(failureOf);
    const call = failureOf(machine.herdr.listAgents());
    relay.cut();
    for (const failure of await Promise.all(inFlight))
      expect(failure).toMatchObject({ code: 'machine_unreachable', sent: true });
    expect(await call).toMatchObject({ code: 'herdr_unreachable', sent: true });
    await until('the other to end', async () => !(await isAlive(cut.pid)));
  });

  test('while it is down nothing is sent, and it comes back by itself in a new epoch', async () => {
    relay.cut();
    await until('a failed try', () => machine.link().fault?.kind === 'no_route');
    const calls = [
      host.list('/'),
      runner.run('/', ['true']),
      runner.shell('/', ':', 1, NEVER),
      machine.herdr.version(),
    ];
    for (const failure of await Promise.all(calls.map(failureOf)))
      expect(failure).toMatchObject({ fault: 'no_route', sent: false });
    relay.mend();
    await until('the link', () => machine.link().state === 'up');
    expect([machine.link().epoch, await machine.herdr.listAgents()]).toEqual([2, []]);
  });

  test('across a partition the link goes down, and the command there ends though nothing has closed', async () => {
    const { ended, pid } = await startCheck('three');
    relay.freeze();
    expect(await failureOf(ended)).toMatchObject({ code: 'machine_unreachable', sent: true });
    await until('the command to end', async () => !(await isAlive(pid)));
    relay.cut();
    relay.mend();
    await untilLink(machine, 'up');
  });

  test('when its sockets are swept away, it connects anew', async () => {
    const { epoch } = machine.link();
    rmSync(dirname(machine.socket), { recursive: true });
    expect(await failureOf(machine.herdr.listAgents())).toMatchObject({ fault: 'connection_lost', sent: false });
    await untilLink(machine, 'up');
    expect([machine.link().epoch, await machine.herdr.listAgents()]).toEqual([epoch + 1, []]);
  });

  test('a session that stops takes the link down, until it is started again', async () => {
    await remote.herdr.stop('SIGKILL');
    await failureOf(machine.herdr.listAgents());
    await untilLink(machine, 'down');
    expect(await failureOf(machine.herdr.listAgents())).toMatchObject({ fault: 'no_session', sent: false });
    await remote.herdr.start();
    await untilLink(machine, 'up');
  });

  test("where forwarding is forbidden, herdr's own bridge carries calls and events", async () => {
    const closed = await addRemote(home, 'closed', { session: null, sshd: ['DisableForwarding yes'] });
    // herdr 0.9's bridge joins stdin and stdout to the socket.
    const joining = `const s = net.connect(${JSON.stringify(remote.herdr.socket)}); process.stdin.pipe(s).on('close', process.exit).pipe(process.stdout)`;
    const sessions = [{ name: 'default', running: true, session_dir: '/', socket_path: remote.herdr.socket }];
    const script = `#!/bin/sh
      case $* in
        'session list --json') echo ${quote(JSON.stringify({ sessions }))};;
        '--session=default remote-api-bridge --check') echo herdr-api-bridge-v1;;
        '--session=default remote-api-bridge') exec node -e ${quote(joining)};;
      esac`;
    rmSync(closed.sandbox.herdr.path);
    writeFileSync(closed.sandbox.herdr.path, script, { mode: 0o755 });
    const bridged = await connect(home, 'closed');
    const { pane_id } = await remote.herdr.addShell();
    const hints = bridged.herdr.watchChanges(bridged.signal);
    const hint = hints.next();
    expect((await bridged.herdr.findPane(pane_id)).paneId).toBe(pane_id);
    await remote.herdr.call('pane.close', { pane_id });
    expect((await hint).done).toBe(false);
    expect(closed.sshd.logins()).toBe(1);
    bridged.end();
  });

  test('when sshd allows no more sessions, a command logs in for itself and reads go on', async () => {
    const tight = await startSshd(sandbox, await prepareSsh(home), { sshd: ['MaxSessions 1'] });
    (await prepareSsh(home)).addHost('tight', tight);
    const connection = await SshConnection.open('tight', home.root, NEVER);
    onTestFinished(() => connection.close());
    expect(await remoteRunner(() => connection).run('/', ['echo', 'a'])).toMatchObject({ output: 'a\n', problem: '' });
    expect(String((await connection.runScript('echo b')).output)).toBe('b\n');
    await until('the second login', () => tight.logins() === 2);
  });

  const NOISE = 'echo "Last login: {today}"; printf "no newline"; echo oops > /dev/stderr\n';
  test.for([
    ['fish', '.config/fish/config.fish', 'status is-login; and set -x PATH /own $PATH'],
    ['tcsh', '.tcshrc', 'if ($?loginsh) setenv PATH /own:$PATH'],
  ])('%s and a talkative profile change no payload, nor what Git sends', async ([name, profile, atLogin], { skip }) => {
    skip(!has(name), `${name} is not installed`);
    const { sandbox } = await addRemote(home, name, { shell: has(name), session: null });
    mkdirSync(join(sandbox.home, '.config/fish'));
    writeFileSync(join(sandbox.home, profile), `${NOISE}${atLogin}\nalias aliased true\n`);
    const connection = await SshConnection.open(name, home.root, NEVER);
    onTestFinished(() => connection.close());
    const runner = remoteRunner(() => connection);
    const echo = ['sh', '-c', 'printf %s "$1$V"; cat', 'sh', AWKWARD];
    expect(await runner.run('/', echo, { input: `${AWKWARD}\0`, env: { V: AWKWARD } })).toEqual({
      exitCode: 0,
      output: `${AWKWARD.repeat(3)}\0`,
      problem: '',
      isCut: false,
    });
    expect((await runner.shell('/', `cat <<'END'\n${AWKWARD}END`, 60, NEVER)).output).toBe(AWKWARD);
    expect(await connection.loginShell.path()).toContain('/own');
    expect(await runner.findFirst(['no-such-agent', 'aliased'])).toBe('aliased');

    const [near, far] = [join(home.home, name), join(sandbox.home, `it's a $repo!`)];
    const git = (folder, args, env) => execa('git', ['-C', folder, ...args], { env, reject: false });
    for (const folder of [near, far]) await git('/', ['init', '-q', folder]);
    await git(near, ['-c', 'user.name=A', '-c', 'user.email=a@b', 'commit', '--allow-empty', '-m', 'One']);
    const { url, env } = gitRemote(connection, far);
    await git(near, ['push', url, 'HEAD:refs/heads/there'], env);
    await git(near, ['fetch', url, 'there:back'], env);
    expect((await git(near, ['log', '--format=%s', 'back'])).stdout).toBe('One');
    const failed = await git(near, ['fetch', url], gitRemote(connection, '/nonexistent').env);
    expect([failed.exitCode, failed.stderr]).toEqual([128, expect.stringContaining('not appear to be a git')]);
  });
});
