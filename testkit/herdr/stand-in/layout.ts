import type { Direction, Layout, Pane } from './model.ts';
import { AREA } from './terminal.ts';

type Rect = { x: number; y: number; width: number; height: number };

export function withPane(node: Layout, target: Pane, pane: Pane, direction: Direction, ratio = 0.5): Layout {
  if (node.pane) return node.pane === target ? { direction, ratio, first: node, second: { pane } } : node;
  const split = (child: Layout) => withPane(child, target, pane, direction, ratio);
  return { ...node, first: split(node.first), second: split(node.second) };
}

/** Undefined when no pane is left. */
export function withoutPane(node: Layout, pane: Pane): Layout | undefined {
  if (node.pane) return node.pane === pane ? undefined : node;
  const [first, second] = [withoutPane(node.first, pane), withoutPane(node.second, pane)];
  return first && second ? { ...node, first, second } : (first ?? second);
}

/** Every node of the tree, with its rectangle. */
export function measure(node: Layout, rect = AREA): (Layout & { rect: Rect })[] {
  if (node.pane) return [{ ...node, rect }];
  const [start, length] = node.direction === 'right' ? (['x', 'width'] as const) : (['y', 'height'] as const);
  const cut = Math.round(rect[length] * node.ratio);
  return [
    { ...node, rect },
    ...measure(node.first, { ...rect, [length]: cut }),
    ...measure(node.second, { ...rect, [start]: rect[start] + cut, [length]: rect[length] - cut }),
  ];
}
