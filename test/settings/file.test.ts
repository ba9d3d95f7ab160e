import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { parse } from 'jsonc-parser';
import { expect, test } from 'vitest';
import { findPlaces } from '../../src/core/places.ts';
import { editJson } from '../../src/settings/edit.ts';
import { readSettings } from '../../src/settings/read.ts';
import { defaults } from '../../src/settings/schema.ts';
import { writeSettings } from '../../src/settings/write.ts';
import { scratchFolder, thrownBy } from '../../testkit/scratch.ts';

function homeWith(content) {
  const places = findPlaces({ CLANKIE_HOME: scratchFolder() });
  if (content !== undefined) writeFileSync(places.settings, content);
  return { places, text: () => readFileSync(places.settings, 'utf8') };
}

const PLAIN = '{\n  "herdr": {\n    "session": "work"\n  }\n}\n';
const utf16 = Buffer.from(`\ufeff${PLAIN}`, 'utf16le');

test.each([
  ['a BOM', `\ufeff${PLAIN}`],
  ['CRLF', PLAIN.replaceAll('\n', '\r\n')],
  ['comments', '// mine\n{ /* "session": "no" */ "herdr": { "session": "work" } } // end'],
  ['trailing commas', '{ "herdr": { "session": "work", }, }'],
  ['UTF-16', utf16],
  ['big-endian UTF-16', Buffer.from(utf16).swap16()],
])('a file with %s is read, and can be written to', (_, content) => {
  const { places } = homeWith(content);
  expect(readSettings(places.settings)).toEqual({ ...defaults, 'herdr.session': 'work' });
  writeSettings(places, { 'herdr.runtime': 'managed', 'service.port': 1 });
  expect(readSettings(places.settings)).toMatchObject({
    'herdr.session': 'work',
    'herdr.runtime': 'managed',
    'service.port': 1,
  });
});

test.each([[undefined], [''], ['// nothing yet']])(
  'a file of %j holds the defaults, and takes a first key',
  (content) => {
    const { places, text } = homeWith(content);
    expect(readSettings(places.settings)).toEqual(defaults);
    expect(writeSettings(places, { 'service.port': 1 }).settings['service.port']).toBe(1);
    expect(text().startsWith(content ?? '{')).toBe(true);
  },
);

test.each([
  ['{\n"herdr": {\n"session": "a",\n"session": "b"}}', 'line 4: "herdr.session" is given twice.'],
  ['{"herdr": {},\r\n"herdr": {}}', 'line 2: "herdr" is given twice.'],
  ['{"herdr.session": "a"}', 'line 1: write "herdr.session" as "herdr": { "session": … }.'],
  ['{"herdr": {"Session": "a"}}', 'line 1: "herdr.Session" should be spelt "herdr.session".'],
  [
    '{"captain": {"working_directory": "/"}}',
    'line 1: "captain.working_directory" should be spelt "captain.workingDirectory".',
  ],
  ['{"herdr": "work"}', 'line 1: "herdr" must be an object, in { }.'],
  ['{\n"a": 1\n"b": 2}', 'line 3: a comma is missing.'],
  ['{\n“herdr”: {}}', 'line 2: this is not JSON: keys and text go in straight double quotes.'],
  ['{"herdr": {\n', 'line 2: a closing } is missing.'],
  ['{}\n{}', 'line 2: there is text after the closing }.'],
  ['[]', 'line 1: the settings must be one object, in { }.'],
  [Buffer.from('{\n"note": "caf\xe9"}', 'latin1'), 'line 2: this is not UTF-8 text.'],
  ['['.repeat(200_000), 'line 1: values are nested too deeply.'],
])('an ambiguous file is refused by line, and no writer resets it (%#)', (content, problem) => {
  const { places } = homeWith(content);
  const expected = { code: 'settings_invalid', message: `${places.settings}, ${problem}` };
  expect(thrownBy(() => readSettings(places.settings))).toMatchObject(expected);
  expect(thrownBy(() => writeSettings(places, { 'service.port': 1 }))).toMatchObject(expected);
  expect(readFileSync(places.settings).equals(Buffer.from(content))).toBe(true);
});

test.each([
  [{ tasks: { repositories: { '/a': {}, '/b': { chek: 'make' } } } }, '"/b" > "chek"'],
  [{ tasks: { repositories: { '/a': { check: '' } } } }, '"/a" > "check"'],
  [{ tasks: { repositories: { shop: {} } } }, '"shop"'],
  [{ workstation: { roots: ['/a', 'b'] } }, 'item 2'],
])('a fault inside a value is named by its place (%#)', (settings, place) => {
  const { places } = homeWith(JSON.stringify(settings));
  expect(thrownBy(() => readSettings(places.settings)).message).toContain(`The fault is at ${place}.`);
});

test("the captain takes pi's highest level of thinking", () => {
  const { places } = homeWith('{"captain": {"thinking": "max"}}');
  expect(readSettings(places.settings)['captain.thinking']).toBe('max');
});

test('a wrong value is named, and a writer can mend it', () => {
  const { places } = homeWith('{ "herdr": {\n"runtime": "Managed" } }');
  expect(thrownBy(() => readSettings(places.settings)).message).toBe(
    `${places.settings}, line 2: herdr.runtime must be "auto", "external" or "managed", not "Managed".`,
  );
  expect(writeSettings(places, { 'herdr.runtime': 'managed' }).problems).toEqual([]);
});

test('a write keeps comments, unknown keys, line ends, tabs and the BOM', () => {
  const lines = [
    '\ufeff// mine',
    '{',
    '\t"future": { "x": [1, 2] },',
    '\t"herdr": {',
    '\t\t"session": "a", // why',
    '\t\t"new": 1',
    '\t}',
    '}',
    '',
  ];
  const { places, text } = homeWith(lines.join('\r\n'));
  writeSettings(places, { 'herdr.session': 'b' });
  expect(text()).toBe(lines.join('\r\n').replace('"a"', '"b"'));
});

test.each([
  ['{"herdr": {\n  // one\n  "session": "a",\n  // two\n  "x": 1\n}}', '{"herdr": {\n  // one\n  // two\n  "x": 1\n}}'],
  ['{"herdr": {\n  "x": 1, // one\n  "session": "a"\n}}', '{"herdr": {\n  "x": 1 // one\n}}'],
  ['{"herdr": {"session": "a" /* , */ ,}}', '{"herdr": { /* , */ }}'],
  ['{"herdr": {}}', '{"herdr": {}}'],
])('removing a key takes nothing else along (%#)', (before, after) => {
  const { places, text } = homeWith(before);
  writeSettings(places, { 'herdr.session': undefined });
  expect(text()).toBe(after);
});

test('a file that is a link into dotfiles stays a link, and keeps its mode', () => {
  const { places } = homeWith(undefined);
  const real = join(scratchFolder(), 'settings.json');
  writeFileSync(real, PLAIN);
  chmodSync(real, 0o640);
  symlinkSync(real, places.settings);
  writeSettings(places, { 'herdr.session': 'b' });
  expect([lstatSync(places.settings).isSymbolicLink(), statSync(real).mode & 0o777]).toEqual([true, 0o640]);
  expect(readSettings(real)['herdr.session']).toBe('b');
});

test('an address with a password is refused without being repeated', () => {
  const error = thrownBy(() =>
    writeSettings(homeWith('{}').places, { 'captain.baseUrl': 'http://me:hunter2@localhost/v1' }),
  );
  expect(error.message).toBe('captain.baseUrl must be an http or https address with no password or query.');
});

test('a change inside an object or a list keeps every comment there, on its own line', () => {
  const { places, text } = homeWith(`{
  "tasks": {
    "repositories": {
      // The shop.
      "~/shop": {
        "check": "npm test", // slow
        /* pinned */
        "setup": "npm ci" // needs the network
      },
      "/other": { "trust": true /* mine */ }
    }
  },
  "workstation": {
    "roots": [
      "/old",
      "/notes" // private
    ]
  }
}
`);
  const shop = { check: 'make test', setup: 'npm ci', agent: 'pi' };
  writeSettings(places, {
    'tasks.repositories': { '~/shop': shop, '/other': { trust: true } },
    'workstation.roots': ['/notes', '/new'],
  });
  expect(text()).toBe(`{
  "tasks": {
    "repositories": {
      // The shop.
      "~/shop": {
        "check": "make test", // slow
        /* pinned */
        "setup": "npm ci", // needs the network
        "agent": "pi"
      },
      "/other": { "trust": true /* mine */ }
    }
  },
  "workstation": {
    "roots": [
      "/notes", // private
      "/new"
    ]
  }
}
`);
});

test('any change of the repositories, in any layout, is saved exactly and loses no comment outside what it removes', () => {
  const names = fc.uniqueArray(fc.constantFrom('A', 'B', 'C'));
  const entry = fc.record({ check: fc.constantFrom('a', 'b // c'), setupEnv: names }, { requiredKeys: [] });
  const repositories = fc.dictionary(fc.constantFrom('/a', '/b', '/c'), entry, { noNullPrototype: true });
  const layouts = [
    (plain) => plain,
    (plain) => plain.replace(/\s*\n\s*/g, ' '),
    (plain) => plain.replaceAll('\n', ' // note\r\n'),
    (plain) => plain.replace(/(?<![,{[])\n/g, ', /* note */ // note\n'),
    (plain) => plain.replaceAll(',\n', ' // note\n,'),
  ];
  const property = fc.property(repositories, repositories, fc.constantFrom(...layouts), (before, after, lay) => {
    const original = lay(JSON.stringify({ tasks: { repositories: before } }, null, 2));
    const edited = editJson(original, ['tasks', 'repositories'], after);
    const errors = [];
    expect([parse(edited, errors, { allowTrailingComma: true }).tasks.repositories, errors]).toEqual([after, []]);
    const isRemoving = Object.entries(before).some(
      ([path, { setupEnv }]) => !after[path] || (setupEnv && !after[path].setupEnv),
    );
    if (!isRemoving) expect(edited.split('note').length).toBe(original.split('note').length);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
