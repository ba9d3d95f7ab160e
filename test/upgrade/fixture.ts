import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { globSync, mkdirSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { gunzipSync, gzipSync } from 'node:zlib';
import { applyPatch, createPatch } from 'diff';
import { inFolder } from '../../testkit/repository.ts';

const FIXTURE = join(import.meta.dirname, '../fixtures/released');
const STATE = '.local/state/clankie';
const STORE = 'clankie.db';
const DAY_MS = 86_400_000;

const SAVED =
  /^(\.local\/state\/clankie\/|\.config\/(clankie\/|herdr\/session\.json)|\.claude\/projects\/|repositories\/|holds\/|[\w-]+\.log$)/;
// Stores are dumped. The rest is about the computer that made the recording, or is Git's boilerplate.
const LEFT_OUT =
  /clankie\.db|clankie\/(logs\/|with-node\.sh|(service|settings)\.lock)|\.git\/(hooks\/|info\/|description)|COMMIT_EDITMSG/;
const TIME = /\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z|\b\d{13}\b/g;

/** What differs between computers, by the placeholder that stands for it in the fixture. */
const listPlaceholders = ({ sandbox, model }, checkout) => [
  ['{{home}}', sandbox.home],
  ['{{model}}', new URL(model.url).host],
  ['{{node}}', process.execPath],
  ['{{release}}', checkout],
];

/** Saves a machine's home as text, with what the release in `checkout` showed. */
export function saveFixture(machine, checkout, shown) {
  const { home } = machine.sandbox;
  const placeholders = listPlaceholders(machine, checkout);
  const generalise = (text) => placeholders.reduce((text, [name, value]) => text.replaceAll(value, name), text);
  const save = (name, text) => writeFileSync(join(FIXTURE, name), generalise(text));
  const paths = readdirSync(home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(home, join(parentPath, name)))
    .filter((path) => SAVED.test(path) && !LEFT_OUT.test(path));
  const [store, backup] = [join(home, STATE), shown.backup.path].map((folder) => dumpStore(join(folder, STORE)));

  mkdirSync(FIXTURE, { recursive: true });
  save('store.sql', store);
  save('backup.sql.patch', createPatch('store.sql', store, backup, '', '', { context: 0 }));
  save(
    'files.jsonl',
    paths
      .sort()
      .map((path) => `${JSON.stringify(describeFile(home, path))}\n`)
      .join(''),
  );
  save('shown.json', `${JSON.stringify({ recordedAt: Date.now(), ...shown }, null, 1)}\n`);
}

/**
 * Fills a machine's home as if the release had been killed there a moment ago, so that no deadline or retention period
 * depends on the fixture's age. Gives what the release showed.
 */
export function loadFixture(machine) {
  const { home } = machine.sandbox;
  const placeholders = listPlaceholders(machine, join(home, 'uninstalled'));
  const read = (name) => readFileSync(join(FIXTURE, name), 'utf8');
  const { recordedAt } = JSON.parse(read('shown.json'));
  const age = Date.now() - recordedAt;
  function shiftTime(text) {
    const time = text.endsWith('Z') ? Date.parse(text) : Number(text);
    if (Math.abs(time - recordedAt) > DAY_MS) return text;
    return text.endsWith('Z') ? new Date(time + age).toISOString() : String(time + age);
  }
  const adapt = (text) =>
    placeholders.reduce((text, [name, value]) => text.replaceAll(name, value), text.replace(TIME, shiftTime));

  for (const line of read('files.jsonl').trimEnd().split('\n')) {
    const { path, mode, text, gzip, modifiedAt } = JSON.parse(line);
    const file = join(home, adapt(path));
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, gzip ? gunzipSync(Buffer.from(gzip, 'base64')) : adapt(text), { mode });
    if (modifiedAt) utimesSync(file, new Date(modifiedAt), new Date(modifiedAt));
  }
  // An index knows files by their inodes. `git status` brings it up to date.
  for (const link of globSync(['repositories/*/.git', `${STATE}/worktrees/*/.git`], { cwd: home }))
    inFolder(join(home, dirname(link))).git('status', '--short');

  const shown = JSON.parse(adapt(read('shown.json')));
  loadStore(join(home, STATE, STORE), adapt(read('store.sql')));
  loadStore(join(shown.backup.path, STORE), adapt(applyPatch(read('store.sql'), read('backup.sql.patch'))));
  updateChecksums(shown.backup.path);
  return shown;
}

function describeFile(home, path) {
  const bytes = readFileSync(join(home, path));
  const { mode, mtimeMs } = statSync(join(home, path));
  const isText = isUtf8(bytes) && !bytes.includes(0);
  return {
    path,
    mode: mode & 0o777,
    ...(Date.now() - mtimeMs > DAY_MS && { modifiedAt: mtimeMs }),
    ...(isText ? { text: bytes.toString() } : { gzip: gzipSync(bytes).toString('base64') }),
  };
}

function dumpStore(path) {
  const store = new DatabaseSync(path, { readOnly: true });
  const lines = ['journal_mode', 'user_version'].map(
    (name) => `PRAGMA ${name} = ${store.prepare(`PRAGMA ${name}`).get()[name]};`,
  );
  const schema = store
    .prepare("SELECT type, name, sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY name = 'sqlite_sequence'")
    .all();
  lines.push('BEGIN;');
  for (const { type, name, sql } of schema) {
    lines.push(name === 'sqlite_sequence' ? `DELETE FROM ${name};` : `${sql};`);
    if (type !== 'table') continue;
    const values = store
      .prepare(`PRAGMA table_info(${name})`)
      .all()
      .map((column) => `quote("${column.name}")`);
    const rows = store.prepare(`SELECT concat_ws(',', ${values}) AS row FROM ${name} NOT INDEXED`).all();
    lines.push(...rows.map(({ row }) => `INSERT INTO ${name} VALUES(${row});`));
  }
  store.close();
  return `${lines.join('\n')}\nCOMMIT;\n`;
}

function loadStore(path, sql) {
  writeFileSync(path, '', { mode: 0o600 });
  const store = new DatabaseSync(path, { enableForeignKeyConstraints: false });
  store.exec(sql);
  store.close();
}

/** The backup's files now have this home's paths and times in them. */
function updateChecksums(backup) {
  const manifest = JSON.parse(readFileSync(join(backup, 'backup.json'), 'utf8'));
  for (const [name, file] of Object.entries(manifest.files))
    file.sha256 = createHash('sha256')
      .update(readFileSync(join(backup, name)))
      .digest('hex');
  writeFileSync(join(backup, 'backup.json'), JSON.stringify(manifest));
}
