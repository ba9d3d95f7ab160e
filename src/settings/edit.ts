import type { JSONPath, Node } from 'jsonc-parser';
import { applyEdits, findNodeAtLocation, getNodeValue, modify, parseTree } from 'jsonc-parser';

/** Sets one value in JSON text, or removes it if undefined. Only what differs is rewritten, so comments inside it stay. */
export function editJson(text: string, path: JSONPath, value: unknown): string {
  if (value === undefined) return remove(text, path);
  const node = find(text, path);
  if (!node) return insert(text, path, value);
  if (isSame(node, value)) return text;
  if (node.type === 'array' && Array.isArray(value)) return editList(text, path, node.children ?? [], value);
  if (node.type !== 'object' || typeof value !== 'object' || value === null) return write(text, path, value);
  const fields = new Map(Object.entries(value));
  const names = new Set([...Object.keys(getNodeValue(node)), ...fields.keys()]);
  return [...names].reduce((edited, name) => editJson(edited, [...path, name], fields.get(name)), text);
}

/** Keeps the items that are wanted and in order, removes the others, and appends the rest. */
function editList(text: string, path: JSONPath, items: Node[], wanted: unknown[]): string {
  let [edited, at] = [text, 0];
  for (const item of items) {
    if (isSame(item, wanted[at])) at++;
    else edited = remove(edited, [...path, at]);
  }
  for (; at < wanted.length; at++) edited = insert(edited, [...path, at], wanted[at]);
  return edited;
}

// jsonc-parser inserts straight after the last entry, which would separate that entry from the comment on its line.
function insert(text: string, path: JSONPath, value: unknown): string {
  const parent = path.slice(0, -1);
  const siblings = find(text, parent)?.children ?? [];
  const endOf = (node: Node | undefined) => (node ? node.offset + node.length : 0);
  const end = endOf(siblings.at(-1));
  const [line, comma = '', comment] = (end > 0 && /^([ \t]*,)?([ \t]*\/\/[^\r\n]*)/.exec(text.slice(end))) || [];
  if (!line) return write(text, path, value);
  const edited = write(text.slice(0, end) + comma + text.slice(end + line.length), path, value);
  const afterComma = endOf(find(edited, parent)?.children?.[siblings.length - 1]) + 1;
  return edited.slice(0, afterComma) + comment + edited.slice(afterComma);
}

function write(text: string, path: JSONPath, value: unknown): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: !indent.startsWith('\t'), tabSize: indent.length };
  return applyEdits(text, modify(text, path, value, { formattingOptions }));
}

// jsonc-parser's own removal deletes neighbouring comments, and can leave a lone comma.
function remove(text: string, path: JSONPath): string {
  const node = find(text, path);
  const property = node?.parent?.type === 'property' ? node.parent : node;
  if (!property) return text;
  const before = text.slice(0, property.offset);
  const after = text
    .slice(property.offset + property.length)
    .replace(/^((?:\s|\/\/[^\r\n]*[\r\n]|\/\*(?:[^*]|\*(?!\/))*\*\/)*),/, '$1');
  const isAlone = /\n[ \t]*$/.test(before) && /^[ \t]*\r?\n/.test(after);
  const joined = isAlone ? before.replace(/[ \t]*$/, '') + after.replace(/^[ \t]*\r?\n/, '') : before + after;
  // Removing the last key also removes the comma before it, so that plain JSON stays plain.
  const previous = property.parent?.children?.at(-1) === property ? property.parent.children.at(-2) : undefined;
  const end = previous ? previous.offset + previous.length : -1;
  return joined[end] === ',' ? joined.slice(0, end) + joined.slice(end + 1) : joined;
}

function find(text: string, path: JSONPath): Node | undefined {
  const root = parseTree(text, [], { allowTrailingComma: true });
  return root && findNodeAtLocation(root, path);
}

const isSame = (node: Node, value: unknown) => JSON.stringify(getNodeValue(node)) === JSON.stringify(value);
