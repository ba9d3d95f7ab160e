import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { childEnvironment } from '../../src/hosts/environment.ts';

const named = (...names) => Object.fromEntries(names.map((name) => [name, 'x']));
const PATH = '/usr/bin';

test("a child gets the bound session's socket, and no trace of the launcher or of Clankie's secrets", () => {
  const marks = named(
    'HERDR_SOCKET_PATH',
    'HERDR_PANE_ID',
    'HERDR_FROM_THE_FUTURE',
    'TMUX',
    'TMUX_PANE',
    'TERM_PROGRAM',
  );
  const agents = named(
    'CLAUDECODE',
    'CLAUDE_CODE_ENTRYPOINT',
    'CODEX_THREAD_ID',
    'PI_SESSION_ID',
    'AI_AGENT',
    'npm_config_prefix',
  );
  const secrets = named('CLANKIE_API_KEY', 'CLANKIE_CAPTAIN_TURN', 'OPENAI_API_KEY');
  const own = { ...named('HOME', 'SSH_AUTH_SOCK', 'CODEX_HOME', 'CLAUDE_CONFIG_DIR', 'CLANKIE_HOME'), PATH };
  const parent = { ...marks, ...agents, ...secrets, ...own, XDG_CONFIG_HOME: '' };
  expect(childEnvironment(parent, { socket: '/b.sock' })).toEqual({ ...own, HERDR_SOCKET_PATH: '/b.sock' });
  expect(childEnvironment(parent)).toEqual(own);
});

test('the owner can let a secret through, but never a pane', () => {
  const parent = { ...named('STRIPE_API_KEY', 'OPENAI_API_KEY', 'HERDR_PANE_ID'), PATH };
  expect(childEnvironment(parent, { keep: ['STRIPE_API_KEY', 'HERDR_PANE_ID'] })).toEqual({
    STRIPE_API_KEY: 'x',
    PATH,
  });
});

test('PATH keeps no relative entry', () => {
  expect(childEnvironment({ PATH: '.::bin:/a:/b' }, { pathFirst: ['/b'], pathLast: ['/c'] }).PATH).toBe('/b:/a:/c');
});

test('every variable from which pi takes a key is kept out', () => {
  const source = readFileSync(
    new URL('../../node_modules/@earendil-works/pi-ai/dist/env-api-keys.js', import.meta.url),
    'utf8',
  );
  const names = [...source.matchAll(/"([A-Z_]+(?:_KEY|_TOKEN))"/g)].map(([, name]) => name);
  expect(names.length).toBeGreaterThan(30);
  expect(childEnvironment({ ...named(...names), PATH })).toEqual({ PATH });
});
