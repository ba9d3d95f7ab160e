import { stat } from 'node:fs/promises';
import type { CensusSource } from '../../census/source.ts';
import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { oneLine } from '../../core/text.ts';
import { withDeadline } from '../../core/waiting.ts';
import type { HerdrCli } from '../../herdr/cli.ts';
import { classifyMethod, type MethodClass, PROMPT } from '../../herdr/methods.ts';
import { createPassthrough, type Passthrough, type PassthroughHost } from '../../herdr/passthrough.ts';
import type { Machine } from '../../machines/machine.ts';
import type { Uses } from '../shared/context.ts';
import type { Handlers } from '../shared/definitions.ts';
import type { herdrOperations } from './operations.ts';
import { routeCall } from './routing.ts';

export function herdrHandlers(services: Uses<'census' | 'machines' | 'cli'>): Handlers<typeof herdrOperations> {
  const { census, machines, cli } = services;
  const passthroughs = new WeakMap<CensusSource, Passthrough>();
  function passthroughOf(source: CensusSource | undefined): Passthrough {
    const host = source?.remote ? remoteHost(source.remote) : cli && localHost(cli);
    if (!source || !host) throw census.local.problem;
    const passthrough = passthroughs.get(source) ?? createPassthrough(source.herdr, host);
    passthroughs.set(source, passthrough);
    return passthrough;
  }

  async function prepare(wanted: MethodClass, { method, params }: { method: string; params: Record<string, unknown> }) {
    if (method === PROMPT) throw new ClankieError('forbidden', 'Prompts go through the gate.', { hint: 'Use `tell`.' });
    if (classifyMethod(method) !== wanted) {
      const hint = `Use herdr.${classifyMethod(method)}.`;
      throw new ClankieError('forbidden', `herdr.${wanted} does not send ${method}.`, { hint });
    }
    const routed = await routeCall(census, machines, params, wanted !== 'read');
    return passthroughOf(routed.source).prepare(method, routed.params);
  }

  return {
    'herdr.read': async (request, call) => (await prepare('read', request))(call.signal),
    'herdr.arrange': async (request) => ({ perform: await prepare('arrange', request) }),
    'herdr.control': async (request) => ({ perform: await prepare('control', request) }),
    'herdr.methods': ({ refresh }) => passthroughOf(census.local.source).list(refresh),
  };
}

const localHost = (cli: HerdrCli): PassthroughHost => ({
  printSchema: () => cli.printSchema(),
  isFolder: async (path) => (await stat(path).catch(() => undefined))?.isDirectory() ?? false,
});

// A machine's herdr may be of another version, so it is asked for its own schema.
const remoteHost = (machine: Machine): PassthroughHost => ({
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
