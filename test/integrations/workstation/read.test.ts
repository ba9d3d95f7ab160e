import { execFileSync } from 'node:child_process';
import { chmodSync, symlinkSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { numbered, shareWorkstation, utf16 } from './support.ts';

const { call, refusal, project } = await shareWorkstation();

const PNG = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex');
const places = ({ matches }) => matches.map(({ file, line }) => `${file}:${line}`);
const names = ({ entries }) => entries.map(({ name }) => name);

test('a file is read 200 lines at a time, and says where the next page starts', async () => {
  const path = project({ a: numbered(450) }).at('a');
  expect(await call('fs.read', { path })).toMatchObject({
    content: numbered(200),
    lines: { start: 1, end: 200, total: 450 },
    next_start_line: 201,
    truncated: true,
    truncated_by: 'lines',
  });
  expect(await call('fs.read', { path, start_line: 449 })).toMatchObject({
    content: 'line 449\nline 450\n',
    next_start_line: null,
    truncated: false,
  });
  expect(await call('fs.read', { path, max_bytes: 17 })).toMatchObject({
    content: numbered(2),
    next_start_line: 3,
    truncated_by: 'bytes',
  });
  expect(await refusal('fs.read', { path, start_line: 451 })).toMatchObject({ message: `${path} has 450 lines.` });
  expect(await refusal('fs.read', { path, start_line: 9, end_line: 8 })).toMatchObject({ code: 'invalid_input' });
});

test.each([
  ['a huge line', `a\n${'é😀x'.repeat(9000)}\r\n\nend`, 5001, Buffer.from],
  ['characters wider than the page', '😀é\n\n€', 1, Buffer.from],
  ['UTF-16', `${'é😀\r\n'.repeat(300)}`, 500, utf16],
  ['Latin-1', `${'caf\xe9 \xa9'.repeat(40)}\nend\n`, 50, (text) => Buffer.from(text, 'latin1')],
])('the pages of %s add up to the file', async (_, text, max_bytes, encode) => {
  const path = project({ a: encode(text) }).at('a');
  let whole = '';
  for (let page = { next_start_line: 1, next_offset: null }; page.next_start_line; whole += page.content) {
    page = await call('fs.read', { path, max_bytes, start_line: page.next_start_line, offset: page.next_offset ?? 0 });
  }
  expect(whole).toBe(text);
});

test('each kind of file gets its text or a clear refusal', async () => {
  const { at } = project({
    empty: '',
    bom: '\ufeffhi',
    'only-bom': '\ufeff',
    be: utf16('é\n').swap16(),
    bare16: Buffer.from('hi', 'utf16le'),
    'a.png': PNG,
    '-odd "name"\n*.txt': 'odd',
  });
  execFileSync('mkfifo', [at('pipe')]);
  const read = (name) => call('fs.read', { path: at(name) }).catch(({ code }) => code);
  expect(await read('empty')).toMatchObject({ content: '', lines: { total: 0 }, truncated: false });
  expect(await read('bom')).toMatchObject({ content: 'hi', lines: { total: 1 } });
  expect(await read('only-bom')).toMatchObject({ content: '' });
  expect(await read('be')).toMatchObject({ content: 'é\n', encoding: 'utf-16be' });
  expect(await read('-odd "name"\n*.txt')).toMatchObject({ content: 'odd' });
  for (const name of ['bare16', 'a.png', 'pipe']) expect(await read(name)).toBe('unsupported_file');
  for (const name of ['missing', 'bom/under']) expect(await read(name)).toBe('not_found');
  for (const name of ['.', 'a\0b']) expect(await read(name)).toBe('invalid_input');
  expect(await refusal('fs.grep', { root: at('pipe'), pattern: 'x' })).toMatchObject({ code: 'unsupported_file' });
});

test('an image is known by its bytes, not its name', async () => {
  const { at } = project({ 'a.jpg': PNG, 'b.png': '<svg/>' });
  const expected = { data: PNG.toString('base64'), mime_type: 'image/png', bytes: 16 };
  expect(await call('fs.image', { path: at('a.jpg') })).toEqual(expected);
  expect(await refusal('fs.image', { path: at('a.jpg'), max_bytes: 15 })).toMatchObject({ code: 'limit_exceeded' });
  expect(await refusal('fs.image', { path: at('b.png') })).toMatchObject({ code: 'unsupported_file' });
});

test('a listing goes level by level, in pages, and enters neither links nor what Git ignores', async () => {
  const { root: path, at } = project({
    '.gitignore': 'deps/\n',
    'deps/x/d.ts': '',
    'src/a.ts': 'abc',
    'src/in/b.ts': '',
  });
  symlinkSync('src', at('link'));
  expect((await call('fs.list', { path })).entries).toMatchObject([
    { name: '.gitignore', type: 'file', size: 6, mtime: expect.stringMatching(/^\d{4}-/) },
    { name: 'deps', type: 'dir' },
    { name: 'link', type: 'symlink' },
    { name: 'src', type: 'dir' },
  ]);
  const first = await call('fs.list', { path, recursive: true, max_entries: 5 });
  const second = await call('fs.list', { path, recursive: true, offset: first.next_offset });
  expect([first.truncated, second.truncated]).toEqual([true, false]);
  expect([...names(first), ...names(second)].slice(4)).toEqual(['src/a.ts', 'src/in', 'src/in/b.ts']);
  expect(names(await call('fs.list', { path, recursive: true, glob: '*.ts' }))).toEqual(['src/a.ts', 'src/in/b.ts']);
  expect(names(await call('fs.list', { path, glob: 'src/*.{ts,js}' }))).toEqual(['src/a.ts']);
  expect(names(await call('fs.list', { path: at('deps'), recursive: true }))).toEqual(['x', 'x/d.ts']);
  expect(await refusal('fs.list', { path: at('src/a.ts') })).toMatchObject({ code: 'directory_missing' });
});

test('a search is literal unless told otherwise, and covers hidden files but not ignored ones', async () => {
  const { root, at } = project({
    '.gitignore': 'out/\n',
    '.ci/run': 'f(x)\n',
    'out/a.js': 'f(x)\n',
    'a.ts': 'one\r\n  F(x)\r\nf(x) --pre\r\n',
    'odd: name\n.md': 'f(x)',
    wide: utf16('one\nf(x)\n'),
  });
  const grep = (more) => call('fs.grep', { root, pattern: 'f(x)', ...more });
  expect(places(await grep())).toEqual(['.ci/run:1', 'a.ts:3', 'odd: name\n.md:1', 'wide:2']);
  expect(places(await grep({ glob: '*.ts', case_insensitive: true }))).toEqual(['a.ts:2', 'a.ts:3']);
  expect((await grep({ pattern: 'F\\(.\\)$', regex: true })).matches).toEqual([
    { file: 'a.ts', line: 2, column: 3, content: '  F(x)' },
  ]);
  expect(places(await grep({ pattern: '--pre', root: at('a.ts') }))).toEqual(['a.ts:3']);
  expect(places(await grep({ pattern: 'refs/heads', glob: '**' }))).toEqual([]);
  expect(await grep({ glob: '*.none' })).toMatchObject({ matches: [], truncated: false });
  for (const bad of [{ pattern: '(', regex: true }, { pattern: 'a\nb' }, { pattern: '\0' }, { glob: '[' }]) {
    expect(await refusal('fs.grep', { root, pattern: 'x', ...bad })).toMatchObject({ code: 'invalid_input' });
  }
});

test('a glob means the same to a search and a listing, and brings back nothing that is ignored or linked', async () => {
  const names = ['a.js', 'src/b.js', 'src/c.md', 'app/[id]/d.js', 'deps/e.js', 'src/deps/f.js'];
  const { root, at } = project({ '.gitignore': 'deps\n', ...Object.fromEntries(names.map((name) => [name, 'x'])) });
  symlinkSync(project({ 'g.js': 'x' }).root, at('link'));
  for (const [glob, ...expected] of [
    ['**/*', 'a.js', 'app/[id]/d.js', 'src/b.js', 'src/c.md'],
    ['src/**', 'src/b.js', 'src/c.md'],
    ['./*.js', 'a.js'],
    ['./src/*.{js,ts}', 'src/b.js'],
    [`${root}/src/*.md`, 'src/c.md'],
    ['app/[id]/*', 'app/[id]/d.js'],
    ['{src/b,a}.js', 'a.js', 'src/b.js'],
    ['!src', 'a.js', 'app/[id]/d.js'],
    ['link/*.js'],
    ['../*/g.js'],
  ]) {
    const { matches } = await call('fs.grep', { root, pattern: 'x', glob });
    const { entries } = await call('fs.list', { path: root, recursive: true, glob });
    const listed = entries.flatMap(({ name, type }) => (type === 'file' && name !== '.gitignore' ? name : []));
    expect([glob, matches.map(({ file }) => file), listed.sort()]).toEqual([glob, expected, expected]);
  }
});

test('a search reaches the end of a big file, and says when it leaves something out', async () => {
  const { root, at } = project({
    big: `${numbered(100_000)}needle\n`,
    'min.js': `${'x'.repeat(1_000_000)}needle\n`,
    blob: '\0needle',
  });
  const found = await call('fs.grep', { root, pattern: 'needle' });
  expect(places(found)).toEqual(['big:100001', 'min.js:1']);
  expect(found.matches[1].column).toBe(1_000_001);
  expect(found.matches[1].content.length).toBeLessThan(600);
  expect((await call('fs.grep', { root: at('blob'), pattern: 'needle' })).warnings).toEqual([
    'blob matches, but is binary.',
  ]);
  // By itself, since ripgrep would see the NUL at once with a buffer that a long line had grown.
  const late = project({ late: `needle\n${numbered(50_000)}\0needle\n` });
  expect(await call('fs.grep', { root: late.root, pattern: 'needle' })).toMatchObject({
    matches: [{ file: 'late', line: 1 }],
    warnings: ['late matches, but is binary.'],
  });
  const lines = (more) => call('fs.grep', { root: at('big'), pattern: 'line', ...more });
  expect(await lines()).toMatchObject({ matches: { length: 50 }, truncated: true });
  expect(await lines({ max_bytes: 13 })).toMatchObject({ matches: { length: 2 }, truncated: true });
  expect(await lines({ pattern: 'needle', max_matches: 1 })).toMatchObject({ truncated: false });
});

// Root enters any folder.
test.skipIf(process.getuid() === 0)(
  'a folder that cannot be entered is named as the fault (not as root, who enters any)',
  async () => {
    const root = project({ 'shut/a': 'a' }).at('shut');
    chmodSync(root, 0);
    onTestFinished(() => chmodSync(root, 0o755));
    const expected = { code: 'file_error', message: `EACCES: permission denied, access '${root}'` };
    expect(await refusal('fs.grep', { root, pattern: 'a' })).toMatchObject(expected);
    expect(await refusal('job.start', { root, command: 'true' })).toMatchObject(expected);
  },
);
