import type { DialogChoice } from '../kind.ts';
import { arrowKeys, toChoices } from './choices.ts';

/** The choices of a list in which Space ticks an option, and Enter submits those that are ticked. */
export function tickChoices(options: { label: string; description: string; isSelected: boolean }[]): DialogChoice[] {
  const selected = options.findIndex(({ isSelected }) => isSelected);
  const choices = toChoices(options, (index) => arrowKeys(selected, index).map((key) => key.replace('enter', 'space')));
  return [...choices, { id: `${choices.length + 1}`, label: 'Submit', keys: ['enter'] }];
}
