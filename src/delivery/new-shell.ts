import { randomBytes } from 'node:crypto';
import { shellQuote } from '../core/text.ts';
import { pollUntil, sleep } from '../core/waiting.ts';
import type { Herdr } from '../herdr/client.ts';
import { findLoneShell, typeIntoNewShell } from './keyboard.ts';

const LOOK_MS = 50;
const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 8000;
// A question in a profile takes its answer from the start of the line. Each `n` declines one, and the rest still runs.
const DECLINE = 'nnnn=1 ';
const HAS_NO_ASSIGNMENTS = /csh|pwsh|elvish|xonsh/;

const NO_PROMPT =
  'The shell in its pane never came to a prompt. Something in your shell profile may be waiting for input.';

type Deadline = { giveUpAt: number; signal?: AbortSignal };

/**
 * Brings the shell of a pane that Clankie has just opened to a prompt in `folder`, whatever its profile does first, and
 * sets `variables`, which must be plain words.
 * Gives what went wrong, if it could not.
 */
export async function prepareShell(
  herdr: Herdr,
  paneId: string,
  { folder, variables }: { folder: string; variables: Record<string, string> },
  deadline: Deadline,
): Promise<string | undefined> {
  // A prompt may run programs as it is drawn, and a profile may leave one running.
  const whenAlone = <T>(attempt: () => Promise<T>) =>
    pollUntil(
      async () => {
        deadline.signal?.throwIfAborted();
        return attempt();
      },
      { timeoutMs: deadline.giveUpAt - Date.now(), everyMs: LOOK_MS },
    );
  const findCwd = async () => (await whenAlone(() => findLoneShell(herdr, paneId)))?.cwd;
  const run = async (lineFor: (shell: string) => string) =>
    (await whenAlone(() => typeIntoNewShell(herdr, paneId, lineFor))) && reachPrompt(herdr, paneId, deadline);

  if (!(await reachPrompt(herdr, paneId, deadline))) return NO_PROMPT;
  const mustMove = (await findCwd()) !== folder && !/\p{Cc}/u.test(folder);
  if (mustMove && !(await run(() => `cd ${shellQuote(folder)}`))) return NO_PROMPT;
  const cwd = await findCwd();
  if (cwd !== undefined && cwd !== folder)
    return `The shell in its pane stays in ${cwd}, and cannot be moved to ${folder}.`;
  // herdr would take a question that the profile left on the screen for the agent's.
  if (!(await run(() => 'clear'))) return NO_PROMPT;
  for (const [name, value] of Object.entries(variables)) {
    if (!(await run((shell) => (/csh/.test(shell) ? `setenv ${name} ${value}` : `export ${name}=${value}`))))
      return NO_PROMPT;
  }
  return undefined;
}

/** Types a harmless command until the shell runs it. By then the shell has read everything that was typed before. */
async function reachPrompt(herdr: Herdr, paneId: string, { giveUpAt, signal }: Deadline): Promise<boolean> {
  for (let waitMs = FIRST_WAIT_MS; !signal?.aborted && Date.now() < giveUpAt; await sleep(LOOK_MS, signal)) {
    const word = `ready-${randomBytes(3).toString('hex')}`;
    const lineFor = (shell: string) => `${HAS_NO_ASSIGNMENTS.test(shell) ? '' : DECLINE}echo ${word}`;
    if (!(await typeIntoNewShell(herdr, paneId, lineFor))) continue;
    // The line is echoed as it is typed too, so only the word on a row of its own counts.
    const hasRun = async () => (await herdr.readScreen(paneId)).text.split('\n').some((row) => row.trim() === word);
    if (await pollUntil(hasRun, { timeoutMs: waitMs, everyMs: LOOK_MS })) return true;
    waitMs = Math.min(waitMs * 2, LONGEST_WAIT_MS);
  }
  return false;
}
