// A reference is a device's own id for something, with the device in front. It routes, and grants nothing.
import { ClankieError } from '../src/core/errors.ts';
import { limits } from '../src/core/limits.ts';
import { oneLine } from '../src/core/text.ts';
import { parseObject } from '../src/integrations/edge/protocol.ts';

const PREFIX = 'herdr_ref_';
const REFERENCE = /^herdr_ref_([\da-f]{16})_(.+)$/s;
// The fields that can identify an object, the most specific first.
const IDS = ['ref', 'pane_id', 'session_id', 'tab_id', 'workspace_id'];
// A file's content or a prompt may quote a reference, so only these fields are read for one.
const ADDRESS = /^(target|workspace|ref|id|\w+_ids?)$/;

export const makeRef = (deviceId: string, id: string): string => `${PREFIX}${deviceId.slice('dev_'.length)}_${id}`;

/** Gives each agent, pane, job, tab and workspace in a result a `ref` that holds its device. */
export const bindRefs = (json: string, deviceId: string): Record<string, unknown> =>
  JSON.parse(json, (_, value) => {
    const field = value && typeof value === 'object' && IDS.find((name) => typeof value[name] === 'string');
    if (field) value.ref = makeRef(deviceId, value[field]);
    return value;
  });

/** The input as its device knows it, and the devices that its references are bound to. */
export function unbindRefs(given: Record<string, unknown>): { input: Record<string, unknown>; deviceIds: string[] } {
  const found = new Set<string>();
  function unbind(value: unknown, field: string, depth: number): unknown {
    if (value && typeof value === 'object') {
      if (depth > limits.edgeInputDepth)
        throw new ClankieError('limit_exceeded', `A call's input may be ${limits.edgeInputDepth} levels deep.`);
      if (Array.isArray(value)) return value.map((each) => unbind(each, field, depth + 1));
      return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, unbind(each, name, depth + 1)]));
    }
    if (typeof value !== 'string' || !ADDRESS.test(field) || !value.startsWith(PREFIX)) return value;
    const [, device, id] = REFERENCE.exec(value) ?? [];
    if (!id) throw new ClankieError('invalid_input', `"${oneLine(value, 100)}" is not a whole reference.`);
    found.add(`dev_${device}`);
    return id;
  }
  // The service also takes `params` as an object, and reports text that is not one.
  const params = parseObject(given.params) ?? given.params;
  return { input: unbind({ ...given, params }, '', 1) as Record<string, unknown>, deviceIds: [...found] };
}
