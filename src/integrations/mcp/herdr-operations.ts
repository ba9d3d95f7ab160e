import { stat } from 'node:fs/promises';
import * as z from 'zod';
import type { Census } from '../../census/census.ts';
import type { CensusSource } from '../../census/source.ts';
import { GRANTS } from '../../core/callers.ts';
import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { change, query } from '../../core/operations.ts';
import { oneLine } from '../../core/text.ts';
import { withDeadline } from '../../core/waiting.ts';
import type { HerdrCli } from '../../herdr/cli.ts';
import { classifyMethod, GRANT_OF, type MethodClass, PROMPT } from '../../herdr/methods.ts';
import { Passthrough, type PassthroughHost } from '../../herdr/passthrough.ts';
import type { Machine, Machines } from '../../machines/machine.ts';
import { routeCall } from './routing.ts';

const input = z.strictObject({ method: z.string(), params: z.record(z.string(), z.unknown()).default({}) });
const warnings = z.array(z.string());
const output = z.object({ result: z.unknown(), warnings });

/** herdr's own methods, as one operation for each grant that they can need. */
export function herdrOperations(census: Census, machines: Machines, cli: HerdrCli | undefined) {
  const passthroughs = new WeakMap<CensusSource, Passthrough>();
  function passthroughOf(source: CensusSource | undefined): Passthrough {
    const around = source?.remote ? surroundingsOf(source.remote) : cli && localSurroundings(cli);
    if (!source || !around) throw census.local.problem;
    const passthrough = passthroughs.get(source) ?? new Passthrough(source.herdr, around);
    passthroughs.set(source, passthrough);
    return passthrough;
  }

  async function prepare(wanted: MethodClass, { method, params }: z.output<typeof input>) {
    if (method === PROMPT) throw new ClankieError('forbidden', 'Prompts go through the gate.', { hint: 'Use `tell`.' });
    if (classifyMethod(method) !== wanted) {
      throw new ClankieError('forbidden', `herdr.${wanted} does not send ${method}.`, {
        hint: `Use herdr.${classifyMethod(method)}.`,
      });
    }
    const routed = await routeCall(census, machines, params, wanted !== 'read');
    return passthroughOf(routed.source).prepare(method, routed.params);
  }

  const changing = (wanted: MethodClass, summary: string) =>
    change({
      summary,
      grant: GRANT_OF[wanted],
      input,
      output,
      async plan(request) {
        const send = await prepare(wanted, request);
        return { perform: () => send() };
      },
    });

  return {
    'herdr.read': query({
      summary: "One of herdr's methods that only look or wait.",
      grant: GRANT_OF.read,
      input,
      output,
      run: async (request, call) => (await prepare('read', request))(call.signal),
    }),
    'herdr.arrange': changing('arrange', "One of herdr's methods that only focus, name or arrange what is there."),
    'herdr.control': changing('control', "Any other of herdr's methods, apart from a prompt."),

    'herdr.methods': query({
      summary: "herdr's methods, from the schema that it gives.",
      grant: 'read',
      input: z.strictObject({ refresh: z.boolean().default(false) }),
      output: z.object({
        methods: z.array(
          z.object({ method: z.string(), grant: z.enum(GRANTS), changes: z.boolean(), schema: z.looseObject({}) }),
        ),
        warnings,
      }),
      run: ({ refresh }) => passthroughOf(census.local.source).list(refresh),
    }),
  };
}

const localSurroundings = (cli: HerdrCli): PassthroughHost => ({
  printSchema: () => cli.printSchema(),
  isFolder: (path) =>
    stat(path).then(
      (facts) => facts.isDirectory(),
      () => false,
    ),
});

// Its herdr may be of another version than this computer's.
const surroundingsOf = (machine: Machine): PassthroughHost => ({
  async printSchema() {
    let text = '';
    const full = new AbortController();
    const exitCode = await withDeadline(limits.herdrHistorySeconds * 1000, full.signal, (signal) =>
      machine.runHerdr(['api', 'schema', '--json'], signal, (more) => {
        text += more;
        if (text.length > limits.herdrReplyBytes) full.abort();
      }),
    );
    if (full.signal.aborted) {
      const message = `herdr's schema on ${machine.profile.label} is longer than ${limits.herdrReplyBytes} bytes.`;
      throw new ClankieError('limit_exceeded', message);
    }
    if (exitCode === 0) return text;
    throw new ClankieError('herdr_failed', `herdr on ${machine.profile.label} gave no schema: ${oneLine(text, 300)}`);
  },
  isFolder: async (path) =>
    !path.includes('\0') && (await machine.runner.run('/', ['test', '-d', path])).exitCode === 0,
});
