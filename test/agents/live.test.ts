import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { DIALOG_SETTLE_MS, SCREEN_ROWS } from '../../src/agents/kind.ts';
import { kindOf } from '../../src/agents/kinds.ts';
import { localHost } from '../../src/hosts/local.ts';
import { addAgent, runOf } from '../../testkit/agents/add-agent.ts';
import { questionCall, shellCall, startAgentModel } from '../../testkit/agents/model.ts';
import { whyUnavailable } from '../../testkit/agents/setup.ts';
import { startHerdr } from '../../testkit/herdr/session.ts';
import { createSandbox } from '../../testkit/sandbox.ts';
import { until } from '../../testkit/until.ts';
import { readAll, totalOf } from './fixtures.ts';

const AWKWARD = 'Tabs\tand  spaces, e\u0301 漢字 👩‍👩‍👧 <b> "quotes" \\n ';
const LARGE = `${AWKWARD}\n`.repeat(3000);
// Their records never say that a turn is over for good.
const NO_FINAL_ENDING = ['gemini', 'qwen', 'omp'];

function script(request) {
  const [verb, word] = request.lastUserText.trim().split(' ');
  if (request.lastRole === 'tool') return `Result: ${request.lastText}`;
  if (verb === 'run') return shellCall(request, `touch ${word}`);
  if (verb === 'ask') return questionCall(request, 'Which one?', ['Red', 'Blue']);
  if (verb === 'tick') return questionCall(request, 'Which ones?', ['Red', 'Blue'], { several: true });
  if (verb === 'hang') return { text: 'Begun.\n\nStill going', holdUntil: new Promise(() => {}) };
  return verb === 'fail' ? { status: 400, message: 'Scripted refusal' } : 'Done 😀';
}

async function start(name, options) {
  const sandbox = await createSandbox();
  onTestFinished(sandbox.dispose);
  const model = await startAgentModel(script);
  sandbox.onDispose(model.close);
  const session = await startHerdr(sandbox);
  const cwd = join(sandbox.home, 'my repo.é');
  mkdirSync(cwd);
  const add = async () =>
    drive(session, kindOf(name), await addAgent(session, { kind: name, model, cwd, approvals: true, ...options }));
  return { ...(await add()), add, model, cwd };
}

function drive(session, kind, pane) {
  const { pane_id } = pane;
  const look = async () =>
    kind.readScreen(await session.read(pane, { source: 'recent', format: 'ansi', lines: SCREEN_ROWS }));
  const explain = async (error) => {
    throw new Error(`${error.message}. The screen:\n${await session.read(pane)}`);
  };
  const agent = {
    kind,
    run: () => runOf(session, pane),
    locate: async (siblings = []) => kind.locate(localHost, await agent.run(), siblings),
    text: () => session.read(pane),
    press: (keys) => session.call('pane.send_keys', { pane_id, keys }),
    paste: (text) => session.call('pane.send_input', { pane_id, text }),
    see: (what, isSo) => until(what, () => look().then((screen) => isSo(screen) && screen)).catch(explain),
    idle: () => agent.see('an idle, empty box', ({ box, busy }) => box === 'empty' && !busy),
    async dialog() {
      // OpenCode draws a dialog over several frames, so it counts once it has stood still.
      return until('a dialog that stands still', async () => {
        const { dialog } = await agent.see('a dialog', ({ dialog }) => dialog?.choices.length);
        await sleep(DIALOG_SETTLE_MS);
        return JSON.stringify((await look()).dialog) === JSON.stringify(dialog) && dialog;
      });
    },
    async say(text) {
      await agent.idle();
      // In its first frame, Gemini takes a paste for keys.
      await until(
        'the start to end',
        async () => (await kind.readOwnStatus?.(localHost, await agent.run())) !== 'busy',
      );
      await agent.paste(text);
      const { submitKey } = await agent.see('the paste', (screen) => kind.holdsExactly(screen, text));
      if (submitKey) {
        await agent.press([submitKey]);
        await agent.see('the paste again', (screen) => !screen.submitKey && kind.holdsExactly(screen, text));
      }
      await agent.press(['enter']);
      if (kind.name !== 'gemini') return;
      // Gemini takes an Enter that comes right after a paste for a new line.
      const { box } = await agent.see('the Enter', ({ box, draft }) => box !== 'draft' || draft.endsWith('\n'));
      if (box === 'draft') await agent.press(['enter']);
    },
    /** Waits until the last turn is this prompt's, and has ended. */
    ending: (text) =>
      until(`the end of ${text.slice(0, 20)}`, async () => {
        const [source] = (await agent.locate()).sources;
        const steps = source ? (await kind.tail(localHost, source)).steps : [];
        const last = steps.findLast(({ type }) => type !== 'usage');
        const mayStand = last?.outcome !== 'finished' || NO_FINAL_ENDING.includes(kind.name);
        const isOver =
          last?.type === 'ended' &&
          (!last.provisional || (mayStand && (await look()).box !== 'unknown' && !(await look()).busy));
        return isOver && kind.normalise(steps[0].text ?? '') === kind.normalise(text) && last;
      }).catch(explain),
  };
  return agent;
}

describe.for(['pi', 'claude', 'codex', 'opencode', 'gemini', 'qwen', 'omp'])('real %s', (name) => {
  const live = (title, body) =>
    test(title, ({ skip }) => {
      skip(Boolean(whyUnavailable(name)), whyUnavailable(name));
      return body();
    });

  // herdr has no integration for Gemini CLI.
  for (const integration of name === 'gemini' ? [false] : [false, true]) {
    live(
      `is followed through its turns and into a new conversation, ${integration ? 'with' : 'without'} the integration`,
      async () => {
        const { kind, model, locate, say, see, press, ending, idle, run, text } = await start(name, { integration });
        const fresh = await locate();
        expect(fresh.sources).toEqual([]);
        let changes = 0;
        onTestFinished(localHost.watch(fresh.watch, () => changes++));

        for (const prompt of [AWKWARD, LARGE]) {
          await say(prompt);
          expect(await ending(prompt)).toMatchObject({
            outcome: 'finished',
            answer: 'Done 😀',
            provisional: NO_FINAL_ENDING.includes(name),
          });
          expect(kind.normalise(model.requests.at(-1).lastUserText) === kind.normalise(prompt)).toBe(true);
        }
        await until('the watch to fire', () => changes > 0);
        if (integration) await until("herdr's session", async () => (await run()).session);

        await say('hang');
        await until('the request', () => model.requests.at(-1).lastUserText.trim() === 'hang');
        await see('work', ({ box, busy }) => box === 'empty' && busy);
        // Before its first output, Claude and Qwen take the prompt back and record no ending.
        if (name === 'claude' || name === 'qwen') await until('output', async () => (await text()).includes('Begun.'));
        await press(kind.interruptKeys);
        expect(await ending('hang')).toMatchObject({ outcome: 'interrupted' });
        if (name === 'qwen') {
          await see('the prompt, back in the box', ({ draft }) => draft === 'hang');
          await press(['ctrl+u']);
        }
        await say('fail');
        expect(await ending('fail')).toMatchObject({
          outcome: 'provider_error',
          error: expect.stringContaining('Scripted refusal'),
        });

        const { sources, certain } = await locate();
        const { steps } = await readAll(kind, sources[0]);
        expect([certain, steps.filter(({ type }) => type === 'prompt').length, totalOf(steps, 'output')]).toEqual([
          true,
          4,
          24,
        ]);

        await say(['claude', 'gemini', 'qwen'].includes(name) ? '/clear' : '/new');
        // pi clears its box once more as the new conversation begins.
        if (name === 'pi')
          await until('a new conversation', async () => (await text()).includes('New session started'));
        // Gemini and Qwen drop what is typed while they clear the screen.
        if (name === 'gemini' || name === 'qwen')
          await until('a clear screen', async () => !(await text()).includes('Scripted refusal'));
        await idle();
        await say('afresh');
        await ending('afresh');
        const renewed = await locate();
        expect(renewed.certain).toBe(true);
        expect(renewed.sources[0].conversation).not.toBe(sources[0].conversation);
      },
    );
  }

  live('does what each choice of an approval says', async () => {
    const { kind, say, dialog, press, ending, cwd, run } = await start(name, { integration: false });
    // Refusal comes first, and the choice that stops it asking comes last.
    const order = {
      pi: [1, 0],
      claude: [3, 0, 1],
      codex: [2, 0, 1],
      opencode: [2, 0, 1],
      gemini: [2, 0, 1],
      qwen: [3, 0, 1],
      omp: [1, 0],
    }[name];
    for (const index of order) {
      const text = `run file${index}`;
      await say(text);
      const { choices, detail } = await dialog();
      expect(detail).toContain(`file${index}`);
      if (name === 'claude') await expect.poll(async () => kind.readOwnStatus(localHost, await run())).toBe('waiting');
      await press(choices[index].keys);
      const { outcome } = await ending(text);
      const isRefusal = /^(No|Reject|Deny)/.test(choices[index].label);
      expect(existsSync(join(cwd, `file${index}`))).toBe(!isRefusal);
      expect(outcome).toBe(isRefusal && name !== 'pi' && name !== 'omp' ? 'interrupted' : 'finished');
    }
  });

  if (name === 'pi') return;

  live('gets the chosen answer to its question', async () => {
    const { say, dialog, press, ending } = await start(name, { integration: false });
    if (name === 'codex') await press(['shift+tab']);
    await say('ask');
    const { question, choices } = await dialog();
    expect([question, choices[0].label, choices[1].label]).toEqual(['Which one?', 'Red', 'Blue']);
    await press(choices[1].keys);
    expect((await ending('ask')).answer).toContain('Blue');
  });

  if (name === 'gemini' || name === 'omp') {
    live('gets the answers that were ticked', async () => {
      const { say, dialog, press, ending, see } = await start(name, { integration: false });
      await say('tick');
      await press((await dialog()).choices[1].keys);
      await see('the tick', ({ dialog }) => /^(\[[x✓]]|☑) Blue/.test(dialog?.choices[1]?.label));
      await press((await dialog()).choices.at(-1).keys);
      const { answer } = await ending('tick');
      expect([answer.includes('Red'), answer.includes('Blue')]).toEqual([false, true]);
    });
  }

  live('is not mistaken for another in its folder', async () => {
    const first = await start(name, { integration: false });
    await first.say('one');
    await first.ending('one');
    const second = await first.add();
    await second.say('two');
    await second.ending('two');
    const { sources, certain } = await first.locate([await second.run()]);
    const prompts = await Promise.all(
      sources.map(async (source) => (await first.kind.tail(localHost, source)).steps[0].text),
    );
    expect([certain, ...prompts]).toEqual(
      name === 'opencode' || name === 'gemini' ? [false, 'two', 'one'] : [true, 'one'],
    );
  });
});
