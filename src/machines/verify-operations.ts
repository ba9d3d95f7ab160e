import * as z from 'zod';
import type { Grant } from '../core/callers.ts';
import { ClankieError } from '../core/errors.ts';
import { change, query } from '../core/operations.ts';
import { createMachineQueue } from '../hosts/ssh/machine-queue.ts';
import { compareSessions, comparisonSchema } from './compare.ts';
import { markerResultSchema, requireIdleShell, sendMarker, type TypeIntoShell } from './marker.ts';
import type { FindTransport } from './transports.ts';

const side = z
  .string()
  .describe("`local`, `ssh/MACHINE` or `edge/DEVICE`. A bare name is a machine's, or else a device's");
const sides = z.strictObject({ a: side, b: side });

export function verifyOperations(findTransport: FindTransport, typeIntoShell: TypeIntoShell) {
  async function findBoth(names: z.infer<typeof sides>, grants: Grant[]) {
    const [a, b] = await Promise.all([findTransport(names.a, grants), findTransport(names.b, grants)]);
    if (a.name !== b.name) return [a, b] as const;
    // A machine and a device often have one name, and "the same" would be taken for a verdict on the two.
    const hint = 'Name two paths. For a machine and a device of one name, write ssh/NAME and edge/NAME.';
    throw new ClankieError('invalid_input', `Both names mean ${a.name}.`, { hint });
  }

  // Two tests in one pane would erase each other's markers.
  const enqueue = createMachineQueue(1);
  return {
    'machine.verify': query({
      summary: 'Whether two paths reach the same herdr session. It only reads.',
      grant: 'read',
      input: sides,
      output: comparisonSchema,
      run: async (names) => compareSessions(...(await findBoth(names, ['read']))),
    }),

    'machine.mark': change({
      summary: 'The same, and if they seem to, a marker each way in a pane that is an idle shell.',
      grant: 'shell',
      input: sides.extend({ pane_id: z.string().min(1) }),
      output: comparisonSchema.extend({ markers: z.array(markerResultSchema) }),
      async plan({ pane_id, ...names }) {
        const [a, b] = await findBoth(names, ['read', 'shell']);
        await requireIdleShell(a, pane_id);
        const comparison = await compareSessions(a, b);
        async function perform() {
          // Through the other transport, that id may be an unrelated pane.
          if (comparison.same === false) return { ...comparison, markers: [] };
          const outward = await sendMarker(a, b, pane_id, typeIntoShell);
          const markers = [outward, await sendMarker(b, a, pane_id, typeIntoShell)];
          const same = markers.every(({ seen }) => seen);
          const reason = same
            ? `${comparison.same ? `${comparison.reason} ` : ''}A marker was seen each way in ${pane_id}.`
            : `Their panes look alike, but a marker typed into ${pane_id} was not seen through the other.`;
          return { ...comparison, same, reason, markers };
        }
        return { perform: () => enqueue(perform) };
      },
    }),
  };
}
