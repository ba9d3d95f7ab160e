import { readFileSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { InputPanel } from '../../src/console/input/panel.ts';
import { createWorld } from '../../testkit/world.ts';
import { boxWith, inTerminal, openConsole, ownerMessages } from './support.ts';

// Each `type` is one write, as a slow link or a busy computer would deliver it.
inTerminal('keys typed ahead', () => {
  test('answer the dialogs in turn, and a secret among them reaches no message', async () => {
    const world = await createWorld({ script: () => 'Aye.' });
    const { model, clankie } = world;
    const tmux = await openConsole(world);
    await tmux.see('no agents');
    await tmux.type(`/model\rown server\r\x15not an address\r\x15${model.url}\r\x15other\rsk-ahead\r`);
    expect(await tmux.see('an http or https address', '/other · session')).not.toContain('sk-ahead');
    expect(readFileSync(clankie.places.credentials, 'utf8')).toContain('sk-ahead');

    await tmux.type('/login grok\rgsk-ahead\r');
    await tmux.see(/✗.*grok/, /› gsk-ahead/);
    await tmux.press('C-c');
    await tmux.type('/new\rside\rnot for main\r');
    await tmux.see('"side" is a new conversation', /─\n › not for main/);
    await tmux.press('C-c');
    await tmux.type('/conversations\rmain\r');
    await tmux.see(/\n main · /);
    await tmux.type('/help\rhello\r');
    await tmux.see('Aye.', boxWith());
    expect(await ownerMessages(clankie)).toEqual(['hello']);
  });

  test('choose an agent from a list that has yet to come, and no session', async () => {
    const world = await createWorld();
    await world.herdr.addFakes(2);
    const tmux = await openConsole(world);
    await tmux.see('2 idle');
    await tmux.type('/focus\rfake2\r');
    await tmux.see(new RegExp(`Focused .*${(await world.herdr.agent('fake2')).pane_id}`));
    await tmux.type('/herdr\rclankie\r');
    await tmux.see('Which herdr session', '› clankie', '→ clankie');
    expect(await ownerMessages(world.clankie)).toEqual([]);
  });
});

function waitingPanel() {
  const panel = new InputPanel({ requestRender() {}, terminal: { rows: 24 } }, {});
  const sent = [];
  panel.box.onSend = (text) => sent.push(text);
  const work = Promise.withResolvers();
  return {
    panel,
    sent,
    finish: work.resolve,
    waited: panel.wait('Working', () => work.promise),
    screen: () => stripVTControlCharacters(panel.render(40).join('\n')),
    async type(keys) {
      for (const key of keys) panel.handleInput(key);
      for (let turn = 0; turn <= keys.length + 5; turn++) await setImmediate();
    },
  };
}

test.for([
  [
    'a choice',
    (panel) => panel.pick({ title: 'Run it?', choices: [{ value: 'yes', label: 'yes' }], needsExplicitInput: true }),
  ],
  ['an answer in words', (panel) => panel.ask({ title: 'Run it?', needsExplicitInput: true })],
])('%s that is deliberate takes an Enter only once it is shown', async ([, ask]) => {
  const { panel, waited, finish, type, screen } = waitingPanel();
  const answer = waited.then(() => ask(panel));
  await type('yes\r');
  finish();
  await type('');
  expect(screen()).toMatch(/Run it\?\n › .*yes/);
  await type('\r');
  expect(await answer).toBe('yes');
});

test('keys that no dialog takes stay in the box, in order and unsent', async () => {
  const { panel, sent, finish, type } = waitingPanel();
  await type('one\rtwo\x11');
  finish();
  await type('');
  await type('three');
  expect([panel.box.getText(), sent]).toEqual(['one\ntwo\nthree', []]);
});

test('Esc ends a wait at once, and takes back what was typed into it', async () => {
  const { panel, waited, sent, type } = waitingPanel();
  await type('secret\r\x1bhello\r');
  expect([await waited, panel.box.getText(), sent]).toEqual([undefined, '', ['hello']]);
});
