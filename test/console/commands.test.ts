import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startHerdr } from '../../testkit/herdr/session.ts';
import { createWorld } from '../../testkit/world.ts';
import { boxWith, inTerminal, openConsole, ownerMessages } from './support.ts';

const ESCAPE = '\x1b';

inTerminal('slash commands', () => {
  test("show the fleet as it changes, and keep others' words harmless at any size", async () => {
    const script = () => `${ESCAPE}]0;owned\x07${ESCAPE}[2J [docs](http://127.0.0.1/x) ${'広'.repeat(150)} end`;
    const world = await createWorld({ script, env: { NO_COLOR: '1' } });
    const { herdr, model } = world;
    const [api] = await Promise.all([
      herdr.addFake({ name: 'api', status: 'working', title: `evil\u202e ${'広'.repeat(90)}` }),
      herdr.addFake({ name: 'web', status: 'working' }),
    ]);
    const tmux = await openConsole(world, { rows: 60 });
    await tmux.see('2 working');
    await herdr.setStatus(api, 'blocked');
    await tmux.see('1 blocked api · 1 working');

    await tmux.enter('/help');
    await tmux.see('/workdir [PATH]', /Ctrl\+J +New line/);
    await tmux.enter('/fleet');
    expect(await tmux.see('2 agents in session default', /blocked +api .*evil.*広/)).not.toContain('\u202e');
    await tmux.type('/pe');
    await tmux.see('→ /peek');
    await tmux.press('Tab');
    await tmux.type('a');
    await tmux.see('→ api');
    await tmux.press('Tab', 'Enter');
    await tmux.see(/api · blocked\n +│/);
    await tmux.enter('/peek nobody');
    await tmux.see('/fleet lists the agents.');
    await tmux.enter('/doctor');
    await tmux.see('✓ binding');
    expect(model.requests).toEqual([]);

    await tmux.enter('hello');
    await tmux.see('\\x1b]0;owned\\x07\\x1b[2J', 'docs (http://127.0.0.1/x)', 'end');
    expect(await tmux.show('pane_title')).not.toBe('owned');
    expect(await tmux.screen({ colours: true })).not.toMatch(new RegExp(`${ESCAPE}\\[[39][0-8][;m]`));
    for (const columns of [40, 200, 12, 100]) {
      await tmux.resize(columns, 30);
      await tmux.see(new RegExp(`^─{${columns}}\\n ›\\n─{${columns}}\\n 1 blocked`, 'm'));
    }

    await herdr.stop('SIGKILL');
    expect(await tmux.see('cannot reach herdr')).not.toMatch(/no agents|1 blocked/);
  });

  test('move between conversations and change the settings', async () => {
    const world = await createWorld({ script: () => 'Aye.' });
    const { sandbox, clankie } = world;
    await startHerdr(sandbox, 'other');
    const tmux = await openConsole(world);
    await tmux.enter('in main');
    await tmux.see('Aye.');
    await tmux.enter('/new bad*name');
    await tmux.see('a name has up to 64 letters', ' main · mock/m');
    await tmux.enter('/new release notes');
    expect(await tmux.see(' release notes · mock/m')).not.toContain('in main');
    await tmux.enter('on the side');
    await tmux.see('Aye.');
    expect(await ownerMessages(clankie, 'release notes')).toEqual(['on the side']);
    await tmux.enter('/conversations');
    await tmux.see('Which conversation?');
    await tmux.enter('main');
    await tmux.see('› in main', ' main · mock/m');
    await tmux.type('/conversation rel');
    await tmux.see('→ release notes');
    await tmux.press('Enter');
    await tmux.see(boxWith('/conversation release notes'));
    await tmux.press('C-c');

    await clankie.json(['config', 'set', 'service.port', '1']);
    await tmux.see('restart needed: /restart');
    await tmux.enter('/status');
    await tmux.see('/restart applies service.port.');
    await clankie.json(['config', 'set', 'service.port', '0']);
    await tmux.enter('/workdir ~/missing');
    await tmux.see('Give the path of a folder that exists.');
    mkdirSync(join(sandbox.home, 'code'));
    await tmux.enter('/workdir ~/code');
    await tmux.see('The captain will work in ~/code.');
    await tmux.seeNo('restart needed');
    await tmux.seeNo('Clankie has restarted.');

    await tmux.type('/herdr o');
    await tmux.see('→ other');
    await tmux.press('Tab', 'Enter');
    await tmux.see('no agents', 'session other');
    await tmux.enter('/quit');
    await tmux.see('Clankie goes on.');
  });
});
