const BLOCK = /\s*<census>\n(.*?)\n<\/census>/gs;
const HEADINGS: Record<string, string> = {
  Blocked: 'blocked',
  Finished: 'done',
  Working: 'working',
  Idle: 'idle',
  Status: 'unknown',
};

type CensusAgent = { name: string; status: string | undefined };
export type Census = { summary: string; agents: CensusAgent[] };

/** The fleet after all the censuses in a request, read as a model would have to read it. Undefined if there is none. */
export function readCensus(text: string): Census | undefined {
  const lines = [...text.matchAll(BLOCK)].flatMap(([, block]) => block?.split('\n') ?? []);
  const agents = new Map<string, CensusAgent>();
  let status: string | undefined;
  for (const line of lines) {
    if (line.startsWith('Clankie attached')) agents.clear();
    if (line.endsWith(':')) status = HEADINGS[line.replace(/\W.*/, '')] ?? /^Task (?:being )?(\w+)/.exec(line)?.[1];
    for (const name of /^Gone: (.*)\.$/.exec(line)?.[1]?.split(', ') ?? []) agents.delete(name);
    const [, pane, name = pane] = /^- (\S+)(?: (?!in |title |workspace )([\w.-]+))?/.exec(line) ?? [];
    if (name) agents.set(name, { name, status });
  }
  const summary = lines.findLast((line) => /^\d+ agents?\b/.test(line));
  return summary ? { summary, agents: [...agents.values()] } : undefined;
}

export const withoutCensus = (text: string) => text.replace(BLOCK, '');
