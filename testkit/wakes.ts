import { getEncoding } from 'js-tiktoken';

const summaryIn = ({ userTexts }) =>
  /<wake .*?<\/wake>/s.exec(userTexts.findLast((text) => text.includes('<wake ')) ?? '')?.[0];

/** The lines of the newest wake summary in a request to the captain's model. */
export const wakeIn = (request) =>
  summaryIn(request)
    ?.split('\n')
    .flatMap((line) => (line.startsWith('{') ? JSON.parse(line) : []));

export const isWoken = (request) => request.lastRole === 'user' && request.lastUserText.startsWith('<wake ');

/** The tokens of what Clankie itself puts in a woken turn, by OpenAI's o200k_base. Tools count as their JSON. */
export function countTokens(request) {
  const encoding = getEncoding('o200k_base');
  const [system, tools, summary] = [request.system, JSON.stringify(request.tools), summaryIn(request)].map(
    (text) => encoding.encode(text).length,
  );
  return { system, tools, summary, total: system + tools + summary };
}
