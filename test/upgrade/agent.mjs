// Plays Claude Code, with its box, its status file and its transcript, at a fraction of a real agent's cost.
// The first line of the brief names the task. The agent's work is one file, NAME.txt.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

const RULE = '─'.repeat(40);
const DIALOG = [RULE, ' Bash command', '', ' Do you want to proceed?', ' ❯ 1. Yes', '   2. No', '', ' Esc to cancel'];

const flagAt = process.argv.findIndex((word) => word === '--resume' || word === '--session-id');
const sessionId = flagAt > 0 ? process.argv[flagAt + 1] : randomUUID();
const [sessions, project] = ['sessions', 'projects/all'].map((folder) => join(homedir(), '.claude', folder));
const transcript = join(project, `${sessionId}.jsonl`);
const identity = { pid: process.pid, sessionId, cwd: process.cwd(), startedAt: Date.now() };
let box = '';
let approval;

const hold = (point) => promisify(execFile)('hold', [point]);
const publish = (status) =>
  writeFileSync(join(sessions, `${process.pid}.json`), JSON.stringify({ ...identity, status }));
const record = (entry) =>
  appendFileSync(transcript, `${JSON.stringify({ ...entry, sessionId, timestamp: new Date() })}\n`);

function draw() {
  const breaks = box.split('\n').length - 1;
  const shown = breaks > 0 ? `[Pasted text #1 +${breaks} lines]` : box;
  const rows = approval ? DIALOG : [RULE, `❯\u00a0${shown}`, RULE, '  ? for shortcuts'];
  process.stdout.write(`\x1b[?2004h\x1b[2J\x1b[H${rows.join('\r\n')}\r\n`);
}

async function takeTurn(prompt) {
  publish('busy');
  record({ type: 'user', uuid: randomUUID(), origin: { kind: 'human' }, message: { content: prompt } });
  const [name] = JSON.parse(readFileSync(transcript, 'utf8').split('\n')[0]).message.content.split('\n');
  await hold(`turn-${name}`);
  if (prompt.includes('Ask for approval.')) {
    approval = Promise.withResolvers();
    draw();
    publish('waiting');
    await approval.promise;
    publish('busy');
  }
  const message = {
    id: randomUUID(),
    content: work(name, prompt),
    stop_reason: 'end_turn',
    usage: { input_tokens: 100 },
  };
  const error = prompt.includes('Hit a rate limit.') && { isApiErrorMessage: true, error: 'rate_limit' };
  record({ type: 'assistant', message, ...error });
  record({ type: 'system', subtype: 'turn_duration' });
  publish('idle');
}

function work(name, prompt) {
  if (prompt.includes('Hit a rate limit.')) return 'Rate limit reached.';
  if (prompt.includes('Ask a question.')) return 'Which colour?\nTASK: QUESTION';
  if (prompt.includes('Give up.')) return 'It cannot be done.\nTASK: GIVE UP';
  if (prompt.includes('Change nothing.')) return 'All is well.\nTASK: DONE';
  const word = [...prompt.matchAll(/Write (\w+)\./g)].at(-1)?.[1] ?? 'good';
  writeFileSync(`${name}.txt`, `${word}\n`);
  return `I wrote ${word}.\nTASK: DONE`;
}

function press(keys) {
  if (approval) {
    approval.resolve();
    approval = undefined;
  } else if (keys === '\r') {
    takeTurn(box);
    box = '';
  } else if (keys === '\x03') box = '';
  else box += keys.replaceAll('\x1b[200~', '').replaceAll('\x1b[201~', '');
  draw();
}

process.title = 'claude';
await hold('agent-start');
for (const folder of [sessions, project]) mkdirSync(folder, { recursive: true });
appendFileSync(transcript, '');
process.stdin.setRawMode(true).setEncoding('utf8').on('data', press);
publish('idle');
draw();
