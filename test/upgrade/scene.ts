import { deepEqual } from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { addClankie, modelSettings } from '../../testkit/clankie.ts';
import { createRepository, inFolder } from '../../testkit/repository.ts';
import { until } from '../../testkit/until.ts';

const FILES = { '.gitignore': '*.ignored\n' };

/** Where the release is killed: each task's name, with its step and the phase of its landing in the release's store. */
const STEPS = {
  waiting: 'waiting',
  'waiting-after': 'waiting',
  'waiting-recheck': 'waiting',
  'waiting-conflict': 'waiting',
  preparing: 'preparing',
  'setting-up': 'setting_up',
  'finding-agent': 'finding_agent',
  opening: 'opening',
  launching: 'launching',
  starting: 'starting',
  telling: 'telling',
  listening: 'listening',
  'listening-draft': 'listening',
  'listening-dialog': 'listening',
  asking: 'asking',
  'asking-resumed': 'asking',
  resting: 'resting',
  checking: 'checking',
  'landing-asked': 'settled asked',
  'landing-begun': 'landing begun',
  'landing-unmerged': 'landing merging',
  'landing-merged': 'landing merging',
  'landing-unforwarded': 'landing forwarding',
  'landing-forwarded': 'landing forwarding',
  'landing-pushed': 'landing forwarding',
  'landing-declined': 'settled over',
  'pull-request': 'settled over',
  'cleaning-landed': 'cleaning over',
  'cleaning-cancelled': 'cleaning',
  verified: 'settled',
  stacked: 'settled',
  'stack-base': 'settled',
  'stack-asked': 'settled asked',
  secret: 'settled',
  rewound: 'settled',
  finished: 'settled',
  'no-changes': 'settled',
  changed: 'settled',
  'check-failed': 'settled',
  'gave-up': 'settled',
  'never-started': 'settled',
  'dependency-failed': 'settled',
  cancelled: 'settled',
  landed: 'settled over',
};

/**
 * Has the release in `checkout` bring a task to each of its steps, makes a backup, and kills the service. The agents
 * live on in herdr, which `proxy` still cuts off, and the machine's holds stay. Gives what the release's CLI last showed.
 */
export async function playScene(machine, { herdr, proxy, checkout }) {
  const clankie = addClankie(machine.sandbox, {
    launcher: join(checkout, 'bin/clankie.cjs'),
    settings: {
      ...modelSettings(machine.model),
      'herdr.session': herdr.name,
      'herdr.runtime': 'external',
      'tasks.agent': 'claude',
      'tasks.maxRunning': 50,
      'tasks.startSeconds': 300,
      'tasks.rateLimitSeconds': 3600,
      'delivery.raiseAfterSeconds': 20,
    },
  });
  await clankie.json(['start']);
  const scene = { ...machine, ...driveRelease(clankie, machine), clankie, herdr, proxy };

  await Promise.all([endTasks(scene), verifyRiskyWork(scene)]);
  await Promise.all([holdAgents(scene), holdLandings(scene)]);
  const { id: receiptId } = await queuePrompt(scene);
  await holdLaunches(scene);
  await pause(scene);
  await cutHerdrOff(scene);

  const tasks = {};
  for (const name of Object.keys(STEPS)) tasks[name] = await scene.task('show', name);
  const shown = {
    tasks,
    decisions: (await clankie.json(['decisions'])).decisions,
    receipt: await clankie.json(['receipts', receiptId]),
    history: await clankie.json(['history']),
    backup: await clankie.json(['backup']),
  };
  await scene.endCommands();
  await clankie.kill();
  deepEqual(Object.fromEntries(Object.keys(STEPS).map((name) => [name, scene.readStep(name)])), STEPS);
  return shown;
}

function driveRelease(clankie, { repository }) {
  const commands = [];
  // Its CLI does not show steps. The tables of a release never change, so they are safe to read.
  function readTask(name) {
    const store = new DatabaseSync(clankie.places.store, { readOnly: true, timeout: 5000 });
    const row = store.prepare("SELECT data FROM tasks WHERE data ->> 'title' = ?").get(name);
    store.close();
    return JSON.parse(row.data);
  }
  const readStep = (name) => [readTask(name).step, readTask(name).landing?.phase ?? []].flat().join(' ');
  const untilTask = (name, what, isReached) =>
    until(`${name} to be ${what}`, () => isReached(readTask(name)), { intervalMs: 250 }).catch((cause) => {
      throw new Error(JSON.stringify(readTask(name)), { cause });
    });
  const untilStep = (name, step) => untilTask(name, step, (task) => task.step === step);
  const task = (verb, name, ...rest) => clankie.json(['task', verb, readTask(name).id, ...rest]);

  async function add(name, { say = '', repo = 'shop', ...more } = {}) {
    const { path } = repository(repo);
    if (!existsSync(path)) createRepository(path, FILES);
    const options = { setup: `set-up ${name}`, check: `check ${name}`, ...more };
    const flags = Object.entries(options).flatMap(([option, value]) => [`--${option}`, value]);
    await clankie.json(['task', 'add', `${name}\n${say}`, '--repo', path, ...flags]);
  }
  return {
    readTask,
    readStep,
    untilStep,
    untilBlocked: (name, reason) => untilTask(name, reason, ({ hold }) => hold?.reason === reason),
    task,
    add,
    async run(name, options) {
      await add(name, options);
      await untilStep(name, 'settled');
    },
    /** For a command that will not return. */
    begin: (verb, name, ...rest) => commands.push(clankie.run(['task', verb, readTask(name).id, ...rest])),
    endCommands: () => Promise.all(commands.map((command) => command.kill('SIGKILL') && command)),
    worktreeOf: (name) => inFolder(readTask(name).worktree),
    paneOf: (name) => readTask(name).pane.paneId,
  };
}

async function endTasks({ clankie, run, task, readTask, worktreeOf }) {
  const after = (name) => ({ after: readTask(name).id });
  await Promise.all([
    run('verified').then(() => run('stacked', after('verified'))),
    run('stack-base').then(() => run('stack-asked', after('stack-base'))),
    run('finished', { check: '' }),
    run('no-changes', { say: 'Change nothing.' }),
    run('check-failed', { say: 'Write bad.', retries: '0' }),
    run('gave-up', { say: 'Give up.' }).then(() => run('dependency-failed', after('gave-up'))),
    run('never-started', { setup: 'echo No network; exit 3' }),
    ...['changed', 'waiting-recheck', 'cancelled', 'landed', 'landing-asked', 'landing-declined'].map((name) =>
      run(name),
    ),
  ]);
  for (const name of ['changed', 'waiting-recheck']) {
    worktreeOf(name).write({ [`${name}.txt`]: 'edited\n' });
    await task('show', name);
  }
  await task('cancel', 'cancelled');
  worktreeOf('landed').write({ 'notes.ignored': 'For the archive.\n' });
  await task('land', 'landed');

  for (const name of ['landing-declined', 'landing-asked', 'stack-asked'])
    await clankie.ask(`task_land {"id":"${readTask(name).id}"}`);
}

/** The release did not scan for secrets, and did not note which commits were the base's. */
async function verifyRiskyWork({ run, task, untilStep, worktreeOf, repository }) {
  await run('secret', { retries: '0' });
  // A later commit deletes the made-up token, so that no text of the fixture has it.
  worktreeOf('secret').commit({ token: `ghp_${randomBytes(18).toString('hex')}\n` });
  worktreeOf('secret').git('rm', 'token');
  worktreeOf('secret').git('commit', '-m', 'Delete the token');
  await task('resume', 'secret');
  await untilStep('secret', 'settled');

  const { git, commit } = createRepository(repository('rewound').path, FILES);
  git('config', 'core.logAllRefUpdates', 'false');
  commit({ 'mistake.txt': 'Not for the history.\n' });
  await run('rewound', { repo: 'rewound' });
  git('reset', '--hard', 'HEAD~1');
  git('reflog', 'expire', '--expire=all', '--all');
}

async function holdAgents({ herdr, add, run, task, hold, untilHeld, untilStep, untilBlocked, paneOf }) {
  const points = [
    'turn-listening',
    'turn-resting',
    'check-checking-good',
    'check-telling-bad',
    'check-finding-agent-good',
  ];
  for (const point of points) hold(point);
  await Promise.all([
    add('listening'),
    add('resting', { say: 'Hit a rate limit.' }),
    add('checking', { say: 'Write bad.' }),
    add('telling', { say: 'Write bad.' }),
    add('finding-agent'),
    add('asking', { say: 'Ask a question.' }),
    add('asking-resumed', { say: 'Ask a question.' }),
    add('listening-dialog', { say: 'Ask for approval.' }),
    run('listening-draft'),
    run('cleaning-cancelled'),
    ...points.map(untilHeld),
  ]);
  await task('revise', 'listening', 'Write revised.');
  await herdr.crashForeground(paneOf('finding-agent'));

  await untilStep('asking-resumed', 'asking');
  await herdr.crashForeground(paneOf('asking-resumed'));
  await untilStep('asking-resumed', 'settled');
  await task('resume', 'asking-resumed');

  await herdr.call('pane.send_text', { pane_id: paneOf('listening-draft'), text: 'My draft' });
  await until('the draft', async () => (await herdr.read(paneOf('listening-draft'))).includes('My draft'));
  await task('revise', 'listening-draft', 'Write revised.');
  await untilBlocked('listening-draft', 'prompt_held');
  await untilBlocked('listening-dialog', 'dialog');
}

/** A repository lands one task at a time, so each landing that is held has a repository of its name. */
async function holdLandings({ run, task, begin, hold, untilHeld, untilStep, repository }) {
  const points = {
    'landing-unmerged': ['before-git-merge', '*/landing-unmerged* merge --ff *'],
    'landing-merged': ['check-landing-merged-good'],
    'landing-unforwarded': ['before-git-forward', '*/landing-unforwarded * --ff-only *'],
    'landing-forwarded': ['after-git-forward', '*/landing-forwarded * --ff-only *'],
    'landing-pushed': ['gh'],
    'cleaning-landed': ['before-git-remove', '*/cleaning-landed * worktree remove *'],
  };
  await Promise.all([
    ...[...Object.keys(points), 'waiting-conflict', 'pull-request'].map((name) => run(name, { repo: name })),
    run('landing-begun', { repo: 'landing-merged' }),
  ]);
  for (const name of ['landing-unmerged', 'landing-merged']) repository(name).commit({ 'owner.txt': 'Meanwhile\n' });
  for (const { path, git } of ['landing-pushed', 'pull-request'].map(repository)) {
    git('init', '--bare', `${path}.git`);
    git('remote', 'add', 'origin', `${path}.git`);
    git('push', 'origin', 'main');
  }
  await task('land', 'pull-request', '--pr');

  for (const [name, [point, pattern]] of Object.entries(points)) {
    hold(point, pattern);
    begin('land', name, ...(point === 'gh' ? ['--pr'] : []));
    await untilHeld(point);
  }
  begin('land', 'landing-begun');
  await untilStep('landing-begun', 'landing');
}

/** To an agent that belongs to no task, and is busy. */
async function queuePrompt({ clankie, herdr, hold, untilHeld }) {
  const { pane_id } = await herdr.addShell();
  await herdr.startAgent({ name: 'reviewer', kind: 'claude', pane_id, args: [] });
  await until('the reviewer', async () => (await clankie.run(['peek', 'reviewer'])).stdout.includes('shortcuts'));
  hold('turn-reviewer');
  await clankie.json(['tell', 'reviewer', 'reviewer']);
  await untilHeld('turn-reviewer');
  return clankie.json(['tell', 'reviewer', 'Change nothing.', '--key', 'queued-prompt']);
}

async function holdLaunches({ proxy, add, hold, untilHeld, untilStep }) {
  hold('agent-start');
  await add('starting');
  await untilStep('starting', 'starting');
  proxy.fail('agent.start', { code: 'agent_pane_busy', message: 'The shell is not ready.' });
  await add('launching');
  await untilStep('launching', 'launching');

  hold('after-git-add', '* worktree add *-preparing *');
  for (const name of ['setting-up', 'opening']) hold(`set-up-${name}`);
  for (const name of ['preparing', 'setting-up', 'opening']) await add(name);
  await Promise.all(['after-git-add', 'set-up-setting-up', 'set-up-opening'].map(untilHeld));
}

/** A rate limit would have kept new tasks from starting, so it comes only now. */
async function pause({ clankie, add, task, readTask, release, untilStep, repository }) {
  await clankie.json(['pause']);
  release('turn-resting');
  await untilStep('resting', 'resting');

  // The captain is to be woken with this answer, after the pause.
  await clankie.json(['answer', (await task('show', 'landing-declined')).decision_id, 'no']);
  const order = { brief: 'waiting', repo: repository('shop').path, check: 'check waiting' };
  await clankie.ask(`task_add ${JSON.stringify(order)}`);
  await task('revise', 'waiting', 'Write revised.');
  await add('waiting-after', { after: readTask('checking').id });
  await task('resume', 'waiting-recheck');
  repository('waiting-conflict').commit({ 'waiting-conflict.txt': 'theirs\n' });
  await clankie.failure(['task', 'land', readTask('waiting-conflict').id]);
}

/** Some steps last only while herdr cannot be reached. */
async function cutHerdrOff({ clankie, proxy, task, begin, release, untilStep }) {
  proxy.dropRequest(() => true);
  proxy.cutSubscriptions();
  await until('herdr to be missed', async () =>
    (await clankie.run(['fleet', '--json'])).stdout.includes('"reachable":false'),
  );
  release('set-up-opening');
  release('check-telling-bad');
  await task('revise', 'finding-agent', 'Write revised.');
  begin('cancel', 'cleaning-cancelled');
  for (const name of ['opening', 'telling', 'finding-agent', 'cleaning-cancelled']) await untilStep(name, STEPS[name]);
}
