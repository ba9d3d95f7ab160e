import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { kindOf } from '../../src/agents/kinds.ts';
import { localHost } from '../../src/hosts/local.ts';
import { scratch, toLines } from './fixtures.ts';

const STARTED = Date.now() - 600_000;
const run = { pid: 10, argv: [], cwd: '/code/my.repo' };
const sibling = { ...run, pid: 11 };
const after = (seconds) => new Date(STARTED + seconds * 1000);

/** Real files, all changed just now, and made-up processes: `processes` and `open` are by pid. */
function setUp(kind) {
  const home = scratch();
  const processes = { [run.pid]: {} };
  const open = {};
  const host = {
    ...localHost,
    process: async (pid) => processes[pid] && { startedAt: STARTED, home, environment: {}, ...processes[pid] },
    openFiles: async (pid) => open[pid] ?? [],
  };
  const write = (name, ...entries) => {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), toLines(...entries));
    return join(home, name);
  };
  const locate = (changes = {}, siblings = []) => kindOf(kind).locate(host, { ...run, ...changes }, siblings);
  const find = async (...args) => {
    const { sources, certain } = await locate(...args);
    return [certain, ...sources.map(({ conversation }) => conversation)];
  };
  return { host, processes, open, write, locate, find };
}

describe('gemini', () => {
  function setUpGemini() {
    const { write, ...rest } = setUp('gemini');
    write('.gemini/projects.json', { projects: { [run.cwd]: 'my-repo' } });
    /** A conversation that began at one time and, if there is another, had a turn then. */
    const add = (sessionId, began, spoke) => {
      const turn = ['user', 'gemini'].map((type) => ({
        id: type,
        timestamp: after(spoke),
        type,
        content: 'a',
        model: 'm',
      }));
      const header = { sessionId, projectHash: 'h', startTime: after(began) };
      write(`.gemini/tmp/my-repo/chats/session-${sessionId}.jsonl`, header, ...(spoke === undefined ? [] : turn));
    };
    return { add, write, ...rest };
  }

  test('ignores a conversation with no prompt and an old one that was only summarised, and follows a new one', async () => {
    const { add, find } = setUpGemini();
    add('old', -90, -50);
    add('untrusted', 1);
    expect(await find()).toEqual([false]);
    add('a', 5, 20);
    expect(await find()).toEqual([true, 'a']);
    add('b', 30, 40);
    expect(await find()).toEqual([true, 'b']);
  });

  test('gives every candidate beside another Gemini, unless either was started with an id', async () => {
    const { add, find } = setUpGemini();
    add('a', 1, 20);
    add('b', 2, 30);
    expect(await find({}, [sibling])).toEqual([false, 'b', 'a']);
    expect(await find({ argv: ['--session-id', 'a'] }, [sibling])).toEqual([true, 'a']);
    expect(await find({}, [{ ...sibling, argv: ['--session-id=b'] }])).toEqual([false, 'a']);
  });

  test('is busy until it has begun a conversation, or loaded the one that it resumes', async () => {
    const { host, processes, write } = setUpGemini();
    processes[run.pid].startedAt = Date.now() - 5000;
    const status = (argv) => kindOf('gemini').readOwnStatus(host, { ...run, argv });
    const file = '.gemini/tmp/my-repo/chats/session-2026-01-01T00-00-0123abcd.jsonl';
    const before = [{ $set: { sessionId: 's' } }, { id: 'm', timestamp: after(1) }, { $set: { summary: 'A' } }];
    expect(await status([])).toBe('busy');
    write(file, ...before);
    expect([await status(['--resume', '0123abcd-ef']), await status([])]).toEqual(['busy', undefined]);
    write(file, ...before, { $set: { sessionId: 's' } });
    expect(await status(['--resume', '0123abcd-ef'])).toBeUndefined();
  });

  test('finds the conversation that it resumed before its next prompt', async () => {
    const { add, find } = setUpGemini();
    add('old', -90, -50);
    expect(await find({ argv: ['--resume', 'old'] })).toEqual([true, 'old']);
  });
});

describe('qwen', () => {
  const inPane = (id) => ({ environment: { HERDR_SOCKET_PATH: '/herdr.sock', HERDR_PANE_ID: id } });
  const file = (id) => `.qwen/projects/-code-my-repo/chats/${id}.jsonl`;

  test('takes the conversation of the first live process in its pane, whatever herdr was told', async () => {
    const { processes, write, find, locate } = setUp('qwen');
    const publish = (pid, sessionId, seconds) =>
      write(`.qwen/sessions/${pid}.json`, { pid, sessionId, cwd: run.cwd, startedAt: +after(seconds) });
    Object.assign(processes, { 10: inPane('p1'), 21: inPane('p2'), 22: inPane('p1'), 23: inPane('p1') });
    publish(20, 'killed', 1);
    publish(21, 'beside', 2);
    publish(22, 'own', 3);
    publish(23, 'tool', 4);
    expect(await locate()).toMatchObject({ sources: [], unwritten: 'own' });
    for (const id of ['killed', 'beside', 'own', 'tool']) write(file(id), {});
    expect(await find({ session: { kind: 'id', value: 'tool' } })).toEqual([true, 'own']);
  });

  test("with nothing published, believes herdr only about its own folder's conversations", async () => {
    const { write, find, locate } = setUp('qwen');
    write(file('a'), {});
    write('.qwen/projects/-other/chats/b.jsonl', {});
    expect(await find()).toEqual([false, 'a']);
    expect(await find({ session: { kind: 'id', value: 'a' } })).toEqual([true, 'a']);
    const foreign = await locate({ session: { kind: 'id', value: 'b' } });
    expect([foreign.certain, foreign.unwritten]).toEqual([false, undefined]);
  });
});

describe('omp', () => {
  const file = (id, folder = '--code-my.repo--') =>
    `.omp/agent/sessions/${folder}/2026-01-01T00-00-00-000Z_${id}.jsonl`;
  const header = (seconds, cwd = run.cwd) => [{ type: 'title' }, { type: 'session', timestamp: after(seconds), cwd }];

  test("takes the transcript that it holds open, and neither a subagent's nor a neighbour's", async () => {
    const { open, write, find } = setUp('omp');
    const [a, b] = [write(file('a'), ...header(1)), write(file('b'), ...header(2))];
    open[sibling.pid] = [b];
    expect(await find({}, [sibling])).toEqual([false, 'a']);
    open[run.pid] = [a.replace('.jsonl', '/Explore.jsonl'), a];
    expect(await find({ session: { kind: 'path', value: b } }, [sibling])).toEqual([true, 'a']);
  });

  test('takes the transcript that it noted for its terminal, unless the note is older than the run', async () => {
    const { open, processes, write, find } = setUp('omp');
    const a = write(file('a'), ...header(1));
    write(file('b'), ...header(2));
    writeFileSync(write('.omp/agent/terminal-sessions/pts-6'), `${run.cwd}\n${a}\n`);
    open[run.pid] = ['/dev/pts/6'];
    expect(await find({}, [sibling])).toEqual([true, 'a']);
    processes[run.pid].startedAt = Date.now() + 60_000;
    expect(await find({}, [sibling])).toEqual([false]);
  });

  test('before it has written, believes its arguments, and herdr only about its own folder', async () => {
    const { write, find, locate } = setUp('omp');
    const foreign = write(file('foreign', '--other--'), ...header(1, '/other'));
    expect(await find({ session: { kind: 'path', value: foreign } })).toEqual([false]);
    const old = write(file('old'), ...header(-90));
    expect(await find({ argv: [`--resume=${old}`] })).toEqual([true, 'old']);
    expect(await find({ session: { kind: 'path', value: old } })).toEqual([true, 'old']);
    const value = old.replace('_old', '_new');
    expect(await locate({ session: { kind: 'path', value } })).toMatchObject({ sources: [], unwritten: value });
  });
});
