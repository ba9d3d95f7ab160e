// A tab's layout is a tree: `{ pane }`, or `{ direction, ratio, first, second }`.

/** What is left of herdr's 120 by 40 headless screen beside its sidebar and under its tab bar. */
export const AREA = { x: 26, y: 1, width: 94, height: 39 };

export function withPane(node, target, pane, direction, ratio = 0.5) {
  if (node.pane) return node.pane === target ? { direction, ratio, first: node, second: { pane } } : node;
  const [first, second] = [node.first, node.second].map((child) => withPane(child, target, pane, direction, ratio));
  return { ...node, first, second };
}

/** Undefined when no pane is left. */
export function withoutPane(node, pane) {
  if (node.pane) return node.pane === pane ? undefined : node;
  const [first, second] = [node.first, node.second].map((child) => withoutPane(child, pane));
  return first && second ? { ...node, first, second } : (first ?? second);
}

/** Every node of the tree, with its rectangle. */
export function measure(node, rect = AREA) {
  if (node.pane) return [{ ...node, rect }];
  const [start, length] = node.direction === 'right' ? ['x', 'width'] : ['y', 'height'];
  const cut = Math.round(rect[length] * node.ratio);
  return [
    { ...node, rect },
    ...measure(node.first, { ...rect, [length]: cut }),
    ...measure(node.second, { ...rect, [start]: rect[start] + cut, [length]: rect[length] - cut }),
  ];
}
