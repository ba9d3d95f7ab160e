import * as z from 'zod';
import { GRANTS } from '../../core/callers.ts';
import { GRANT_OF } from '../../herdr/methods.ts';
import type { Definitions } from '../shared/definitions.ts';

const warnings = z.array(z.string());
const method = z.object({ method: z.string(), grant: z.enum(GRANTS), changes: z.boolean(), schema: z.looseObject({}) });
const passthrough = {
  input: z.strictObject({ method: z.string(), params: z.record(z.string(), z.unknown()).default({}) }),
  output: z.object({ result: z.unknown(), warnings }),
};

/** herdr's own methods, as one operation for each grant that they can need. */
export const herdrOperations = {
  'herdr.read': {
    kind: 'query',
    summary: "One of herdr's methods that only look or wait.",
    grant: GRANT_OF.read,
    ...passthrough,
  },
  'herdr.arrange': {
    kind: 'change',
    summary: "One of herdr's methods that only focus, name or arrange what is there.",
    grant: GRANT_OF.arrange,
    ...passthrough,
  },
  'herdr.control': {
    kind: 'change',
    summary: "Any other of herdr's methods, apart from a prompt.",
    grant: GRANT_OF.control,
    ...passthrough,
  },
  'herdr.methods': {
    kind: 'query',
    summary: "herdr's methods, from the schema that it gives.",
    grant: 'read',
    input: z.strictObject({ refresh: z.boolean().default(false) }),
    output: z.object({ methods: z.array(method), warnings }),
  },
} satisfies Definitions;
