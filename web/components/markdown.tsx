import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import type { ComponentChild } from 'preact';
import { useMemo } from 'preact/hooks';
import { isTooSlowToParse } from '../../src/client/markdown.ts';
import { escapeControls } from '../../src/core/text.ts';
import { ExternalLink } from './common.tsx';

const MAX_DEPTH = 24;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', '#39': "'", nbsp: '\u00a0' };

/** Tokens become elements and text nodes. No HTML is ever parsed, and no image fetched. */
export function Markdown({ text }: { text: string }) {
  return useMemo(() => <div class="prose">{parse(escapeControls(text))}</div>, [text]);
}

function parse(text: string): ComponentChild {
  const plainText = <p class="plain">{text}</p>;
  try {
    return isTooSlowToParse(text) ? plainText : drawAll(new Lexer({ gfm: true, breaks: true }).lex(text), 0);
  } catch {
    // Quotes nested thousands deep overflow the parser's stack.
    return plainText;
  }
}

const drawAll = (tokens: Token[], depth: number): ComponentChild[] =>
  tokens.map((token) => (depth > MAX_DEPTH ? token.raw : draw(token as MarkedToken, depth + 1)));

function draw(token: MarkedToken, depth: number): ComponentChild {
  const inside = 'tokens' in token && token.tokens && drawAll(token.tokens, depth);
  switch (token.type) {
    case 'space':
    case 'def':
      return null;
    case 'text':
      return inside || token.text.replace(/&(amp|lt|gt|quot|#39|nbsp);/g, (whole, name) => ENTITIES[name] ?? whole);
    case 'escape':
      return token.text;
    case 'paragraph':
      return <p>{inside}</p>;
    // A real heading would join the page's own outline.
    case 'heading':
      return <p class="heading">{inside}</p>;
    case 'strong':
    case 'em':
    case 'del':
    case 'blockquote':
      return <token.type>{inside}</token.type>;
    case 'br':
    case 'hr':
      return <token.type />;
    case 'codespan':
      return <code>{token.text}</code>;
    case 'code':
      return <pre class="screen">{token.text}</pre>;
    case 'link':
      return <ExternalLink href={token.href}>{inside}</ExternalLink>;
    case 'image':
      return <ExternalLink href={token.href}>Image: {token.text || token.href}</ExternalLink>;
    case 'checkbox':
      return token.checked ? '☑ ' : '☐ ';
    case 'list_item':
      return <li>{inside}</li>;
    case 'list': {
      const items = drawAll(token.items, depth);
      return token.ordered ? <ol start={token.start || 1}>{items}</ol> : <ul>{items}</ul>;
    }
    case 'table':
      return drawTable(token, depth);
    case 'html':
      return token.block ? <p class="plain">{token.raw}</p> : token.raw;
    default:
      return (token as Token).raw;
  }
}

function drawTable({ header, rows }: Tokens.Table, depth: number) {
  const drawRow = (cells: Tokens.TableCell[], Cell: 'th' | 'td') => (
    <tr>
      {cells.map(({ tokens }) => (
        <Cell>{drawAll(tokens, depth)}</Cell>
      ))}
    </tr>
  );
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <div class="table" tabIndex={0}>
      <table>
        <thead>{drawRow(header, 'th')}</thead>
        <tbody>{rows.map((cells) => drawRow(cells, 'td'))}</tbody>
      </table>
    </div>
  );
}
