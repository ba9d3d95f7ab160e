import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { kindOf } from '../../src/agents/kinds.ts';
import { readAll, scratch, toLines } from './fixtures.ts';

const event = (type, fields) => ({ type: 'event_msg', payload: { type, ...fields } });
const commands = (sessions) => ({ type: 'world_state', payload: { state: { command_sessions: { sessions } } } });
const STARTED = commands({ 7: { status: 'Running' } });
const COMPLETED = event('item_completed', { item: { type: 'CommandExecution', process_id: '7' } });

test.for([
  ['still runs', [STARTED, commands({ 7: { in_use: true }, 8: { status: 'Exited' } })], 'unattended'],
  ['has completed', [STARTED, COMPLETED], undefined],
  ['has exited', [STARTED, commands({ 7: { status: 'Exited' } })], undefined],
  ['is no longer listed', [STARTED, commands({ 7: null })], undefined],
  ['is from an earlier turn', [STARTED, event('task_complete'), event('task_started')], undefined],
])("ends Codex's turn with a command that %s", async ([, entries, background]) => {
  const path = join(scratch(), 'rollout.jsonl');
  writeFileSync(path, toLines(event('task_started'), ...entries, event('task_complete')));
  const ending = (await readAll(kindOf('codex'), { path })).steps.at(-1);
  expect([ending.outcome, ending.background]).toEqual(['finished', background]);
});
