const BLOCK = /\s*<census>\n(.*?)\n<\/census>/gs;
const HEADINGS = { Blocked: 'blocked', Finished: 'done', Working: 'working', Idle: 'idle', Status: 'unknown' };

/** The fleet after all the censuses in a request, read as a model would have to read it. Undefined if there is none. */
export function readCensus(text) {
  const lines = [...text.matchAll(BLOCK)].flatMap(([, block]) => block.split('\n'));
  const agents = new Map();
  let status: string;
  for (const line of lines) {
    if (line.startsWith('Clankie attached')) agents.clear();
    if (line.endsWith(':')) status = HEADINGS[/^\w+/.exec(line)[0]] ?? /^Task (?:being )?(\w+)/.exec(line)?.[1];
    for (const name of /^Gone: (.*)\.$/.exec(line)?.[1].split(', ') ?? []) agents.delete(name);
    const [, pane, name = pane] = /^- (\S+)(?: (?!in |title |workspace )([\w.-]+))?/.exec(line) ?? [];
    if (pane) agents.set(name, { name, status });
  }
  const summary = lines.findLast((line) => /^\d+ agents?\b/.test(line));
  return summary && { summary, agents: [...agents.values()] };
}

export const withoutCensus = (text) => text.replace(BLOCK, '');
