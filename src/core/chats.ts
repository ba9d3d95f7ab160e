// Shared by the service, the native host and the extension, so it imports nothing from Node.

export const NATIVE_HOST = 'dev.clankie.host';

/** A site's name and its id for a conversation, such as `chatgpt.com/68f3-…`. */
export const CHAT_ADDRESS = /^[a-z0-9.-]{1,100}\/[\w-]{1,100}$/;

export const siteOf = (address: string): string => address.split('/')[0] ?? '';

/** Ignores whitespace, since a page may rewrap a text. */
export const isSameText = (one: string, other: string): boolean => stripSpaces(one) === stripSpaces(other);

const stripSpaces = (text: string) => text.replace(/\s+/g, '');

/** Whether a code block is meant as a call of the bridge, however badly it is written. */
export const isMeantAsCall = (block: string): boolean =>
  /^\s*\{\s*"(tool|args)"\s*:/.test(block) && block.includes('"tool"');

/** JSON.parse accepts nesting that would overflow JSON.stringify. */
export const isTooDeep = (value: unknown, depthLeft = 32): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (depthLeft === 0 || Object.values(value).some((inner) => isTooDeep(inner, depthLeft - 1)));
