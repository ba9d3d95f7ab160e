import { expect, test } from 'vitest';
import { until } from '../../testkit/until.ts';
import { censusesIn, createWorld, saidIn } from '../../testkit/world.ts';
import { boxWith, countOf, inTerminal, openConsole, ownerMessages, skip } from './support.ts';

inTerminal('talking in the console', () => {
  test('streams, steers, queues and interrupts turns, and leaves them running', async () => {
    const gate = Promise.withResolvers();
    const script = (request) => {
      const said = saidIn(request).trim().split('\n').at(-1);
      if (request.lastRole === 'tool') return 'It **ran**.';
      if (said === 'run it') return { tools: [{ name: 'bash', args: { command: 'echo $((6000 + 7))' } }] };
      if (said === 'slowly') return { text: 'So far', holdUntil: gate.promise };
      if (said.startsWith('for ever')) return { text: `Stuck ${said}`, holdUntil: new Promise(() => {}) };
      return said === 'break' ? { status: 500, message: 'overloaded' } : `heard ${said}`;
    };
    const world = await createWorld({ script, start: false, env: { CLANKIE_CONSOLE_LABEL: 'demo: scripted model' } });
    const { clankie } = world;
    const tmux = await openConsole(world, { rows: 70 });
    await tmux.see('no agents', /demo: scripted model +· main · mock\/m · session default$/m);

    await tmux.enter('run it');
    expect(await tmux.see('✓ bash echo $((6000 + 7))', 'It ran.')).not.toContain('6007');
    await tmux.press('C-o');
    await tmux.see('│ 6007');
    await tmux.press('C-o');
    await tmux.seeNo(/6007|Esc interrupts/);

    await tmux.enter('slowly');
    await tmux.see('So far', 'writing · Esc interrupts');
    await tmux.type('afterwards');
    await tmux.press('C-q');
    await tmux.enter('turn left');
    await tmux.see('queued: afterwards', 'steering: turn left');
    // Esc closes a list before it touches the turn.
    await tmux.type('/');
    await skip(tmux, 'List the commands');
    await tmux.press('C-c');
    await tmux.enter('/conversations');
    await skip(tmux, 'Which conversation?');
    gate.resolve();
    const steered = await tmux.see(/heard turn left.*heard afterwards/s);
    expect(countOf(steered, 'So far')).toBe(1);
    expect(steered).not.toContain('interrupted');
    const { messages } = await clankie.client.call('conversation.history', {});
    const turnOf = (said) => messages.find(({ text }) => text === said).turn_id;
    expect(await clankie.client.call('turn.show', { id: turnOf('turn left') })).toMatchObject({
      joined: turnOf('slowly'),
    });

    await tmux.enter('for ever');
    await tmux.see('Stuck for ever');
    await tmux.press('Escape');
    await tmux.see('The turn was interrupted.');
    await tmux.enter('break');
    await tmux.see(/✗ .*overloaded/s, 'Say "try again" to go on.');
    await clankie.client.call('ask', { text: 'from elsewhere' });
    await tmux.see('› from elsewhere', 'heard from elsewhere');

    await tmux.type('one');
    await tmux.press('C-j');
    await tmux.type('two');
    await tmux.press('M-Enter');
    await tmux.paste('three\nfour');
    await tmux.see(boxWith('one', 'two', 'three', 'four'));
    await tmux.press('Enter');
    await tmux.enter('/etc/hosts is wrong');
    await tmux.see('heard /etc/hosts is wrong');
    await tmux.enter('/tmp is full');
    await tmux.see('There is no command /tmp.', boxWith('/tmp is full'));
    await tmux.press('C-a', 'Space', 'Enter');
    await tmux.see('heard /tmp is full');
    expect((await ownerMessages(clankie)).slice(-3)).toEqual([
      'one\ntwo\nthree\nfour',
      '/etc/hosts is wrong',
      '/tmp is full',
    ]);

    await tmux.enter('for ever more');
    await tmux.see('Stuck for ever more');
    await tmux.press('C-c');
    await tmux.see('Press Ctrl+C again to leave.');
    await tmux.press('C-c');
    await tmux.see(/^\$ clankie\n\$$/m);
    expect((await clankie.client.call('conversation.list', {})).conversations).toMatchObject([{ busy: true }]);

    await tmux.enter('clankie');
    await tmux.see('Stuck for ever more', 'Esc interrupts', 'Say "try again" to go on.');
    await tmux.press('Up', 'Up');
    await tmux.see(boxWith('/tmp is full'));
    await tmux.press('C-d');
    await tmux.see('Your draft:\n/tmp is full');
  });

  test('is the seat in a pane of the bound session, and nowhere else', async () => {
    const world = await createWorld({ script: () => 'Aye.' });
    const { herdr, clankie, model } = world;
    const pane = await herdr.addShell();
    const { pane_id } = pane;
    const seeInPane = (text) => until(text, async () => (await herdr.read(pane)).includes(text));
    const press = (...keys) => herdr.call('pane.send_input', { pane_id, keys });
    // Before the service is ended, or the console would start it again.
    world.sandbox.onDispose(() => herdr.stop('SIGKILL'));
    await herdr.run(pane, 'clankie');
    await seeInPane(`seat ${pane_id}`);
    await herdr.call('pane.send_input', { pane_id, text: 'first', keys: ['ctrl+j'] });
    await herdr.call('pane.send_input', { pane_id, text: 'second', keys: ['enter'] });
    await seeInPane('Aye.');
    expect(await ownerMessages(clankie)).toEqual(['first\nsecond']);
    expect(censusesIn(model.requests.at(-1))[0]).toContain(pane_id);
    await press('ctrl+d');
    await seeInPane('Clankie goes on.');

    const command = `HERDR_SOCKET_PATH=${world.sandbox.root}/other.sock HERDR_PANE_ID=${pane_id} clankie`;
    const tmux = await openConsole(world, { command });
    expect(await tmux.see('session default', 'Aye.')).not.toContain('seat');
  });
});
