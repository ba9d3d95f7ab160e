import type { MarkdownTheme, SelectListTheme } from '@earendil-works/pi-tui';
import type { AgentState } from '../../core/agent-states.ts';

export type Style = (text: string) => string;

const plain: Style = (text) => text;

// Only the terminal's palette, and no backgrounds, to suit both dark and light themes.
const attribute = (on: number, off: number) => (text: string) => `\x1b[${on}m${text}\x1b[${off}m`;
const colour = (code: number): Style => (process.env.NO_COLOR ? plain : attribute(code, 39));

export const bold = attribute(1, 22);
export const dim = attribute(2, 22);
export const inverse = attribute(7, 27);
export const red = colour(31);
export const green = colour(32);
export const yellow = colour(33);
export const accent = colour(36);

export const statusStyles: Record<AgentState, Style> = {
  blocked: red,
  failed: red,
  verified: green,
  finished: green,
  done: green,
  checking: accent,
  working: accent,
  queued: dim,
  idle: dim,
  landed: dim,
  cancelled: dim,
  unknown: dim,
};

export const markdownTheme: MarkdownTheme = {
  heading: bold,
  link: accent,
  linkUrl: dim,
  code: accent,
  codeBlock: plain,
  codeBlockBorder: dim,
  quote: plain,
  quoteBorder: dim,
  hr: dim,
  listBullet: dim,
  bold,
  italic: attribute(3, 23),
  strikethrough: attribute(9, 29),
  underline: attribute(4, 24),
};

export const listTheme: SelectListTheme = {
  selectedPrefix: accent,
  selectedText: accent,
  description: dim,
  scrollInfo: dim,
  noMatch: dim,
};
