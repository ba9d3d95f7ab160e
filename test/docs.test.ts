import { existsSync, globSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { commands } from '../src/cli/all-commands.ts';
import { formatUsage } from '../src/cli/command.ts';
import { catalogue } from '../src/core/errors.ts';
import { limits } from '../src/core/limits.ts';
import { findPlaces } from '../src/core/places.ts';
import { RECEIPT_REASONS } from '../src/core/receipt-reasons.ts';
import { KEY_NAMES } from '../src/settings/schema.ts';
import { writeSettings } from '../src/settings/write.ts';
import { scratchFolder } from '../testkit/scratch.ts';

const ROOT = join(import.meta.dirname, '..');
const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const rowsOf = (page) => [...read(`docs/${page}`).matchAll(/^\| `([^`]+)` \| ([^|]*)/gm)];
const namesIn = (page) =>
  rowsOf(page)
    .map(([, name]) => name.replaceAll('\\|', '|'))
    .sort();

test('the manual has every error, setting and command, and no other', () => {
  expect(namesIn('errors.md')).toEqual(Object.keys(catalogue).sort());
  expect(namesIn('settings.md')).toEqual(KEY_NAMES.toSorted());
  expect(namesIn('commands.md')).toEqual(commands.map(formatUsage).sort());
});

test('the manual gives each limit its real value', () => {
  const documented = rowsOf('limits.md').map(([, name, value]) => [name, Number(value.replaceAll(',', ''))]);
  expect(Object.fromEntries(documented)).toEqual(limits);
});

test('every error and limit is in use', () => {
  const source = globSync(['{src,edge,extension}/**/*.ts', 'bin/*.cjs'], { cwd: ROOT }).map(read).join();
  expect(Object.keys(catalogue).filter((code) => !source.includes(`'${code}'`))).toEqual([]);
  expect(Object.keys(limits).filter((name) => !source.includes(`limits.${name}`))).toEqual([]);
});

test("the manual's example of settings is valid", () => {
  const places = findPlaces({ CLANKIE_HOME: scratchFolder() });
  writeFileSync(places.settings, /```jsonc\n(.*?)```/s.exec(read('docs/settings.md'))[1]);
  expect(writeSettings(places, {})).toMatchObject({
    settings: { 'herdr.session': 'work' },
    problems: [],
    unknownKeys: [],
  });
});

test('links between pages lead somewhere', () => {
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = globSync(['README.md', 'docs/**/*.md'], { cwd: ROOT }).flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page} ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

test("the manual has every reason that a prompt's receipt can give", () => {
  expect(Object.keys(RECEIPT_REASONS).filter((reason) => !read('docs/delivery.md').includes(`\`${reason}\``))).toEqual(
    [],
  );
});
