import * as z from 'zod';
import { ClankieError } from '../core/errors.ts';

type Schema = Record<string, unknown>;

const DEFINITIONS = '#/schemas/request/$defs/';
const schema = z.record(z.string(), z.unknown());

const documentSchema = z.object({
  protocol: z.number().optional().catch(undefined),
  schemas: z.object({
    request: z.object({
      $defs: z.record(z.string(), schema).default({}),
      oneOf: z.array(z.object({ properties: z.object({ method: z.object({ const: z.string() }), params: schema }) })),
    }),
  }),
});

/** Reads what `herdr api schema --json` prints. Each method gets a schema that stands alone and allows no stray field. */
export function readApi(text: string) {
  let document: z.infer<typeof documentSchema>;
  try {
    document = documentSchema.parse(JSON.parse(text, closeObjects));
  } catch {
    throw new ClankieError('herdr_unsupported', 'This version of herdr gives no schema that Clankie can read.');
  }
  const { $defs, oneOf } = document.schemas.request;
  const methods = new Map<string, Schema>();
  for (const { properties } of oneOf) methods.set(properties.method.const, inlineDefinitions(properties.params, $defs));
  return { protocol: document.protocol, methods };
}

// herdr ignores a field that it does not know, so a misspelt one would act on the wrong pane, or wait for ever.
function closeObjects(_key: string, value: Schema | null): unknown {
  const isOpen =
    value?.type === 'object' && !['additionalProperties', 'oneOf', 'anyOf', 'allOf'].some((key) => key in value);
  return isOpen ? { ...value, additionalProperties: false } : value;
}

function inlineDefinitions(params: Schema, all: Record<string, Schema>): Schema {
  const nameIn = (ref: unknown) => String(ref).slice(DEFINITIONS.length);
  const used: Record<string, Schema> = {};
  const relink = (part: Schema | undefined): Schema =>
    JSON.parse(JSON.stringify(part ?? {}), (key, value) => {
      if (key !== '$ref') return value;
      const name = nameIn(value);
      if (!(name in used)) {
        // Set first, since a definition may refer to itself.
        used[name] = {};
        used[name] = relink(all[name]);
      }
      return `#/$defs/${name}`;
    });
  const top = relink(params.$ref ? all[nameIn(params.$ref)] : params);
  return Object.keys(used).length > 0 ? { ...top, $defs: used } : top;
}
