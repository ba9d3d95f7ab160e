import { mkdirSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { kindOf } from '../../src/agents/kinds.ts';
import { localHost } from '../../src/hosts/local.ts';
import { createStore, scratch, toLines } from './fixtures.ts';

const STARTED = Math.floor(Date.now() / 1000) * 1000 - 600_000;
const run = { pid: 10, argv: [], cwd: '/code/my.repo' };
const sibling = { ...run, pid: 11 };
const after = (seconds) => new Date(STARTED + seconds * 1000);

/** Real files, and a made-up process that owns them. Times are in seconds since it started. */
function setUp(kind, environment = () => ({})) {
  const home = scratch();
  const open = [];
  const facts = { startedAt: STARTED, home, environment: environment(home) };
  const host = { ...localHost, process: async () => facts, openFiles: async () => open };
  const write = (name, text, modified = 1) => {
    const path = join(home, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
    utimesSync(path, after(modified), after(modified));
    return path;
  };
  const find = async (changes = {}, siblings = []) => {
    const { sources, certain } = await kindOf(kind).locate(host, { ...run, ...changes }, siblings);
    return [certain, ...sources.map(({ conversation }) => conversation)];
  };
  return { home, host, open, write, find };
}

describe('pi', () => {
  const transcript = (created, { cwd = run.cwd, stopReason = 'stop' } = {}) => {
    const timestamp = after(created);
    const message = { role: 'assistant', stopReason };
    return toLines({ type: 'session', id: 's', timestamp, cwd }, { type: 'message', id: 'm', timestamp, message });
  };
  const file = (id) => `.pi/agent/sessions/--code-my.repo--/t_${id}.jsonl`;

  test('ignores what came before it, and follows a new conversation', async () => {
    const { write, find } = setUp('pi');
    write(file('old'), transcript(-90), -50);
    expect(await find()).toEqual([false]);
    write(file('a'), transcript(1), 20);
    expect(await find()).toEqual([true, 'a']);
    write(file('b'), transcript(100), 120);
    expect(await find()).toEqual([true, 'b']);
  });

  test('gives every candidate beside another pi, unless that one has named its own', async () => {
    const { write, find } = setUp('pi');
    write(file('a'), transcript(1), 20);
    expect(await find({}, [sibling])).toEqual([false, 'a']);
    expect(await find({}, [{ ...sibling, cwd: '/other' }])).toEqual([true, 'a']);
    const value = write(file('b'), transcript(2), 30);
    expect(await find({}, [sibling])).toEqual([false, 'b', 'a']);
    expect(await find({}, [{ ...sibling, session: { kind: 'path', value } }])).toEqual([true, 'a']);
  });

  test('is not certain when a pi that herdr does not know has written too', async () => {
    const { write, find } = setUp('pi');
    write(file('b'), transcript(100), 120);
    expect(await find()).toEqual([false, 'b']);
    write(file('a'), transcript(1, { stopReason: 'toolUse' }), 90);
    expect(await find()).toEqual([false, 'b', 'a']);
    write(file('a'), transcript(1), 130);
    expect(await find()).toEqual([false, 'a', 'b']);
  });

  test('looks where the settings say, among the sessions of other folders', async () => {
    const { write, find } = setUp('pi', (home) => ({ PI_CODING_AGENT_DIR: join(home, 'moved') }));
    write('moved/settings.json', '{"sessionDir":"~/all"}');
    write('all/t_a.jsonl', transcript(1), 20);
    write('all/t_b.jsonl', transcript(1, { cwd: '/other' }), 30);
    expect(await find()).toEqual([true, 'a']);
  });
});

describe('Claude', () => {
  const status = (changes) =>
    JSON.stringify({ pid: 10, sessionId: 'a', cwd: run.cwd, startedAt: STARTED + 500, status: 'idle', ...changes });

  test('goes by the status file, whichever folder holds the transcript', async () => {
    const { write, find } = setUp('claude', (home) => ({ CLAUDE_CONFIG_DIR: join(home, 'moved') }));
    write('moved/sessions/10.json', status());
    write('moved/projects/-code-my-repo/b.jsonl', '');
    expect(await find({}, [sibling])).toEqual([false]);
    write('moved/projects/-elsewhere/a.jsonl', '');
    expect(await find({ session: { kind: 'id', value: 'b' } }, [sibling])).toEqual([true, 'a']);
  });

  test.for([{ startedAt: STARTED - 60_000 }, { parkedJobId: 'job' }, { sessionId: '../a' }])(
    'does not trust a status file with %o',
    async (changes) => {
      const { write, find, host } = setUp('claude');
      write('.claude/sessions/10.json', status(changes));
      write('.claude/projects/-code-my-repo/a.jsonl', '', -30);
      write('.claude/projects/-code-my-repo/b.jsonl', '');
      expect(await find()).toEqual([false, 'b']);
      expect(await kindOf('claude').readOwnStatus(host, run)).toBeUndefined();
    },
  );
});

describe('Codex', () => {
  const time = STARTED.toString(16).padStart(12, '0');
  const [a, b] = ['a', 'b'].map((end) => `${time.slice(0, 8)}-${time.slice(8)}-7000-8000-00000000000${end}`);
  const file = (id, day = after(0)) =>
    `.codex/sessions/${day.toISOString().slice(0, 10).replaceAll('-', '/')}/rollout-2026-01-01T00-00-00-${id}.jsonl`;
  const header = (source = 'cli', cwd = run.cwd) =>
    toLines({ type: 'session_meta', payload: { cwd, source, timestamp: after(1) } });

  test("goes by the files that it holds, but not a subagent's", async () => {
    const { write, find, open } = setUp('codex');
    open.push(write(file(a), header(), 10), write(file(b), header({ subagent: {} }), 20));
    expect(await find({}, [sibling])).toEqual([true, a]);
    open.push(write('.codex/thread-writer-locks/new.lock', '', 30));
    expect(await find({ session: { kind: 'id', value: a } })).toEqual([false]);
  });

  test('goes by its id or its folder when a daemon holds the files', async () => {
    const { write, find } = setUp('codex');
    write(file(a), header(), 10);
    expect(await find()).toEqual([true, a]);
    write(file(b), header(), 20);
    expect(await find({}, [sibling])).toEqual([false, b, a]);
    expect(await find({ session: { kind: 'id', value: a } })).toEqual([true, a]);
  });

  test('believes a reported thread only if it could be no other Codex’s', async () => {
    const { write, find } = setUp('codex');
    const session = { kind: 'id', value: b };
    write(file(a), header(), 10);
    for (const other of [header('cli', '/other'), header('exec'), header({ subagent: {} })]) {
      write(file(b), other, 20);
      expect(await find({ session })).toEqual([true, a]);
    }
    write(file(b), header('cli', '/other'), 20);
    expect(await find({ session, argv: ['codex', 'resume', b] })).toEqual([true, b]);
    write(file(b), header(), 20);
    expect(await find({ session }, [sibling])).toEqual([false, b, a]);
    expect(await find({}, [{ ...sibling, session }])).toEqual([false, b, a]);
  });

  test('follows a thread into the file of its last rewind, however it is found', async () => {
    const { write, host, open } = setUp('codex');
    const locate = async (changes) => (await kindOf('codex').locate(host, { ...run, ...changes }, [])).sources;
    const paths = [a, `${a}_${b}`, `${a}_${b.replace(/b$/, 'c')}`].map((ids) => write(file(ids), header(), 10));
    const sources = [{ conversation: a, path: paths[2] }];
    for (const changes of [{}, { session: { kind: 'id', value: a } }, { argv: ['codex', 'resume', a] }]) {
      expect(await locate(changes)).toEqual(sources);
    }
    open.push(paths[2], write(`.codex/thread-writer-locks/${a}.lock`, '', 30));
    expect(await locate()).toEqual(sources);
  });

  test('finds a rewind that was made weeks after its thread began', async () => {
    const { write, host } = setUp('codex');
    const daysAgo = (days) => new Date(STARTED - days * 86_400_000);
    const begun = (+daysAgo(60)).toString(16).padStart(12, '0');
    const id = `${begun.slice(0, 8)}-${begun.slice(8)}-7000-8000-000000000000`;
    write(file(id, daysAgo(60)), header(), -90);
    const path = write(file(`${id}_${b}`, daysAgo(30)), header(), -60);
    const { sources } = await kindOf('codex').locate(host, { ...run, argv: ['codex', 'resume', id] }, []);
    expect(sources).toEqual([{ conversation: id, path }]);
  });
});

test.for([
  ['1', [1], ['session']],
  ['2', [2], ['session_v2']],
  ['2 after an upgrade', [1, 2], ['session_v2']],
  ['1 beside 2', [1, 2], ['session']],
  ['1 that 2 has copied', [1, 2], ['session', 'session_v2']],
])('sessions of OpenCode %s are told apart by folder, time and parent', async ([, versions, tables]) => {
  const { home, find } = setUp('opencode', (home) => ({ OPENCODE_DB: join(home, 'store.db') }));
  expect(await find()).toEqual([false]);
  const put = createStore(join(home, 'store.db'), versions);
  const add = (id, at, changes) => {
    const row = { id, directory: run.cwd, time_created: +after(at), time_updated: +after(at), ...changes };
    for (const table of tables) put({ table, ...row });
  };
  add('old', -5);
  add('a', 5);
  add('child', 6, { parent_id: 'a' });
  add('far', 7, { directory: '/other' });
  expect(await find()).toEqual([true, 'a']);
  add('b', 9);
  expect(await find()).toEqual([true, 'b']);
  expect(await find({}, [sibling])).toEqual([false, 'b', 'a']);
  expect(await find({ session: { kind: 'id', value: 'old' } }, [sibling])).toEqual([true, 'old']);
  const session = { kind: 'id', value: 'far' };
  expect(await find({ session })).toEqual([true, 'b']);
  expect(await find({ session, argv: ['opencode', '--session', 'far'] })).toEqual([true, 'far']);
});
