import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createWorld } from '../../testkit/world.ts';

test('the writers work with no service, keep unknown keys and say what applies them', async () => {
  const { clankie, sandbox } = await createWorld({ session: null, start: false, settings: { 'future.key': [1] } });
  mkdirSync(join(sandbox.home, 'my work'));
  const commands = [
    ['herdr', 'set', '--session', 'work'],
    ['workdir', 'set', 'my work'],
    ['model', 'set', 'local/org/big:7b', '--base-url', 'http://127.0.0.1:1/v1'],
    ['config', 'set', 'captain.retries', '5'],
  ];
  // All at once, so that a lost update would show.
  const results = await Promise.all(commands.map((args) => clankie.run(args)));
  expect(results.map(({ stdout, exitCode }) => [exitCode, stdout.split('\n')[1]])).toEqual([
    [0, 'Run `clankie restart captain` to apply it.'],
    ...Array(3).fill([0, undefined]),
  ]);
  expect(clankie.readSettings()).toEqual({
    future: { key: [1] },
    service: { port: 0 },
    herdr: { session: 'work', runtime: 'external' },
    captain: {
      workingDirectory: join(sandbox.home, 'my work'),
      model: 'local/org/big:7b',
      baseUrl: 'http://127.0.0.1:1/v1',
      retries: 5,
    },
  });
  expect((await clankie.run(['config', 'get', 'herdr.session'])).stdout).toBe('work');
  await clankie.json(['config', 'unset', 'captain.retries']);
  expect(await clankie.json(['config', 'get', 'captain.retries'])).toEqual({ key: 'captain.retries', value: 3 });
});

test('bad input is refused with its cause, and the file is not touched', async () => {
  const { clankie, sandbox } = await createWorld({ session: null, start: false });
  const before = readFileSync(clankie.places.settings, 'utf8');
  for (const [args, code, part] of [
    [['herdr', 'set', '--session', '../x'], 'invalid_input', 'herdr.session must be a session name'],
    [['herdr', 'set', '--session', 'ok', '--runtime', 'docker'], 'invalid_input', 'not "docker"'],
    [['herdr', 'set'], 'usage', 'Give --session'],
    [['workdir', 'set', 'nowhere'], 'directory_missing', `${sandbox.home}/nowhere is not a folder.`],
    [['model', 'set', 'gpt'], 'invalid_input', 'PROVIDER/MODEL'],
    [['model', 'set', 'nobody/m'], 'model_unknown', 'There is no provider called "nobody".'],
    [['model', 'set', 'a/b', '--base-url', 'localhost:8080'], 'invalid_input', 'http or https'],
    [['config', 'set', 'service.port', '70000'], 'invalid_input', 'a port from 0 to 65535'],
    [['config', 'set', '__proto__', '1'], 'invalid_input', 'There is no setting "__proto__".'],
  ]) {
    expect(await clankie.failure(args)).toMatchObject({ code, message: expect.stringContaining(part) });
  }
  expect(readFileSync(clankie.places.settings, 'utf8')).toBe(before);
});

test('an edit of the binding is noticed and needs a restart; a broken file never costs the running service', async () => {
  const { clankie, herdr } = await createWorld();
  const { settings: path } = clankie.places;
  const original = readFileSync(path, 'utf8');
  const noticed = async () => (await clankie.events()).filter(({ type }) => type === 'settings.changed');
  const saveAsAnEditorWould = (text) => {
    writeFileSync(`${path}.swp`, text);
    renameSync(`${path}.swp`, path);
  };

  saveAsAnEditorWould(`// only a comment\n${original}`);
  expect((await clankie.status()).restart_needed).toBe(false);

  saveAsAnEditorWould(original.replace('"default"', '"other"'));
  await expect.poll(noticed).toMatchObject([{ keys: ['herdr.session'], restart_needed: true }]);
  const { pid, ...status } = await clankie.status();
  expect(status).toMatchObject({
    restart_needed: true,
    herdr: { configured: { session: 'other' }, active: { session: 'default', socket: herdr.socket } },
  });

  saveAsAnEditorWould('{ "herdr": ');
  expect(await clankie.failure(['restart', 'captain'])).toMatchObject({ code: 'settings_invalid', exit: 78 });
  expect(await clankie.status()).toMatchObject({ running: true, pid, settings_error: { code: 'settings_invalid' } });

  saveAsAnEditorWould(original);
  await expect.poll(async () => (await noticed()).at(-1).restart_needed).toBe(false);
});
