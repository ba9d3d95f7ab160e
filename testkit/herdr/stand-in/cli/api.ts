import { usageError } from '../errors.ts';
import { listMethods } from '../methods/all.ts';
import { PROTOCOL } from '../places.ts';
import type { Shape } from '../wire.ts';

const TYPES: Record<string, object> = {
  count: { type: 'integer', minimum: 0 },
  strings: { type: 'array', items: { type: 'string' } },
  object: { type: 'object', additionalProperties: true },
};

/** The requests' schema, laid out as herdr's is, and made from the tables that the stand-in checks requests with. */
export function apiCommand(args: string[]) {
  if (args.join(' ') !== 'schema --json') throw usageError('usage: herdr api schema --json');
  const methods = Object.entries(listMethods());
  const $defs = Object.fromEntries(methods.map(([name, { params }]) => [name, toSchema(params)]));
  const oneOf = methods.map(([name]) => ({
    type: 'object',
    properties: { method: { type: 'string', const: name }, params: { $ref: `#/schemas/request/$defs/${name}` } },
    required: ['method', 'params'],
  }));
  console.log(JSON.stringify({ protocol: PROTOCOL, schemas: { request: { $defs, oneOf } } }));
}

function toSchema(shape: Shape) {
  const describe = (type: Shape[string]) =>
    typeof type !== 'string' ? { type: 'string', enum: type } : (TYPES[type] ?? { type });
  return {
    type: 'object',
    properties: Object.fromEntries(Object.entries(shape).map(([key, type]) => [key.replace('?', ''), describe(type)])),
    required: Object.keys(shape).filter((key) => !key.endsWith('?')),
  };
}
