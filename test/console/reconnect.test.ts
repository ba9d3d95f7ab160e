import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readPid } from '../../src/control/status.ts';
import { until } from '../../testkit/until.ts';
import { createWorld, saidIn } from '../../testkit/world.ts';
import { countOf, inTerminal, openConsole, ownerMessages } from './support.ts';

inTerminal('the console and the life of the service', () => {
  test('outlives a restart, a crash and a stop, and sends each message once', async () => {
    const script = (request) => {
      const said = saidIn(request).trim().split('\n').at(-1);
      return said === 'for ever' ? { text: 'Stuck', holdUntil: new Promise(() => {}) } : `heard ${said}`;
    };
    const world = await createWorld({ script });
    const { clankie } = world;
    const tmux = await openConsole(world, { rows: 60 });
    await tmux.enter('alpha');
    await tmux.see('heard alpha');

    const restarting = clankie.json(['restart']);
    await tmux.enter('beta');
    await restarting;
    await tmux.see('› beta', 'no agents');
    await until('a quiet conversation', async () => {
      const { conversations } = await clankie.client.call('conversation.list', {});
      return (await ownerMessages(clankie)).includes('beta') && !conversations[0].busy;
    });

    await tmux.enter('for ever');
    await tmux.see('Stuck');
    // Frozen, it takes the message and never answers.
    process.kill(readPid(clankie.places), 'SIGSTOP');
    await tmux.enter('gamma');
    await tmux.see('sending: gamma');
    await clankie.kill();
    await tmux.see('starting it again', 'It goes on from there.', 'heard gamma');

    await clankie.json(['stop']);
    await tmux.enter('delta');
    const stopped = await tmux.see('Clankie is stopped · /restart starts it', 'not sent yet: delta');
    expect(stopped).not.toContain('no agents');
    expect(readPid(clankie.places)).toBeUndefined();
    await tmux.enter('/restart');
    const screen = await tmux.see('heard delta');

    const said = ['alpha', 'beta', 'for ever', 'gamma', 'delta'];
    expect(await ownerMessages(clankie)).toEqual(said);
    expect(said.map((text) => countOf(screen, `› ${text}`))).toEqual([1, 1, 1, 1, 1]);

    await clankie.json(['stop']);
    await tmux.see(/reconnecting…|Clankie is stopped ·/);
    await tmux.enter('epsilon');
    await tmux.press('C-d');
    await tmux.see('Not sent:\nepsilon');
  });

  test('gives the terminal back however it ends, and leaves the service running', async () => {
    const world = await createWorld();
    const { places } = world.clankie;
    const service = readPid(places);
    const fault = join(world.sandbox.root, 'fault.cjs');
    writeFileSync(fault, "process.on('SIGUSR2', () => { throw new Error('a bug'); });");
    const command = `clear; NODE_OPTIONS='--require ${fault}' clankie`;
    const tmux = await openConsole(world, { command });
    const modes = () => Promise.all(['alternate_on', 'mouse_any_flag', 'cursor_flag', 'wrap_flag'].map(tmux.show));
    for (const [signal, code] of Object.entries({ SIGTERM: 143, SIGHUP: 129, SIGUSR2: 1 })) {
      await tmux.see('no agents');
      process.kill(await tmux.foreground(), signal);
      await until('the console to end', async () => !(await tmux.foreground()));
      expect(await modes()).toEqual(['0', '0', '1', '1']);
      await tmux.enter('echo "code $?"; stty -a');
      await tmux.see(`code ${code}\n`, / icanon /, code === 1 ? 'The console crashed: Error: a bug' : 'goes on');
      await tmux.enter(command);
    }
    expect(readPid(places)).toBe(service);

    await tmux.see('no agents');
    const pid = await tmux.foreground();
    await tmux.enter('/restart');
    await until('the restart to begin', () => readPid(places) !== service, { intervalMs: 5 });
    await tmux.hangUp();
    await until('the console to end', () => !isAlive(pid));
    expect(await world.clankie.client.call('status', {})).toMatchObject({ running: true });
  });

  test('does not go on showing the fleet of a service that hangs', async () => {
    const world = await createWorld();
    const tmux = await openConsole(world);
    await tmux.see('no agents');
    const pid = readPid(world.clankie.places);
    process.kill(pid, 'SIGSTOP');
    await tmux.seeNo('no agents');
    process.kill(pid, 'SIGCONT');
    await tmux.see('no agents');
  });
});

function isAlive(pid) {
  // Where nothing reaps orphans, one that has ended stays listed as a zombie.
  return /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', `${pid}`], { encoding: 'utf8' }).stdout.trim());
}
