import { getEncoding } from 'js-tiktoken';
import type { ModelRequest } from './model.ts';

/** One line of a wake summary: a task's news, or an agent's. */
export type WakeLine = Record<string, unknown>;

const summaryIn = ({ userTexts }: ModelRequest) =>
  /<wake .*?<\/wake>/s.exec(userTexts.findLast((text) => text.includes('<wake ')) ?? '')?.[0];

/** The lines of the newest wake summary in a request to the captain's model. */
export const wakeIn = (request: ModelRequest): WakeLine[] | undefined =>
  summaryIn(request)
    ?.split('\n')
    .flatMap((line) => (line.startsWith('{') ? JSON.parse(line) : []));

export const isWoken = (request: ModelRequest) =>
  request.lastRole === 'user' && request.lastUserText.startsWith('<wake ');

/** The tokens of what Clankie itself puts in a woken turn, by OpenAI's o200k_base. Tools count as their JSON. */
export function countTokens(request: ModelRequest) {
  const encoding = getEncoding('o200k_base');
  const count = (text = '') => encoding.encode(text).length;
  const [system, tools, summary] = [
    count(request.system),
    count(JSON.stringify(request.tools)),
    count(summaryIn(request)),
  ];
  return { system, tools, summary, total: system + tools + summary };
}
