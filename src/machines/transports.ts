import type { Grant } from '../core/callers.ts';
import { ClankieError, hasCode } from '../core/errors.ts';
import { oneLine } from '../core/text.ts';
import type { Binding } from '../herdr/binding.ts';
import { type HerdrTransport, socketTransport } from '../herdr/transport.ts';
import type { Machines } from './machines.ts';
import { LOCAL } from './profiles.ts';

type DeviceReply = { device_id: string; name: string; result: unknown };
type Params = Record<string, unknown>;

/** One of herdr's methods, through the Edge, on the device with this name or id. */
export type CallDevice = (device: string, method: string, params: Params, grants: Grant[]) => Promise<DeviceReply>;

/** `grants` limits what a device allows through this transport. */
export type FindTransport = ReturnType<typeof transportFinder>;

/** A name is `local`, `ssh/MACHINE` or `edge/DEVICE`. A bare name means a machine if there is one, else a device. */
export function transportFinder(binding: Binding | undefined, machines: Machines, callDevice: CallDevice) {
  async function throughEdge(device: string, grants: Grant[]): Promise<HerdrTransport> {
    // Name `local` and use the id: the device may have machines of its own, and may be renamed meanwhile.
    const call = (id: string, method: string, params: object) =>
      callDevice(id, method, { ...params, machine: LOCAL }, grants);
    const { device_id, name } = await call(device, 'ping', {});
    return { name: `edge/${name}`, call: async (method, params) => (await call(device_id, method, params)).result };
  }

  return async (fullName: string, grants: Grant[]): Promise<HerdrTransport> => {
    if (fullName === LOCAL) {
      if (!binding) throw new ClankieError('herdr_missing', 'This computer has no herdr.');
      return socketTransport(LOCAL, binding.socket);
    }
    const [, kind, name = fullName] = /^(ssh|edge)\/(.+)/.exec(fullName) ?? [];
    if (kind === 'edge') return throughEdge(name, grants);
    if (kind === 'ssh' || machines.findAll(name).length > 0) return machines.find(name).transport();
    return throughEdge(name, grants).catch((error) => {
      if (!hasCode(error, 'edge_missing', 'device_not_found', 'invalid_input')) throw error;
      throw new ClankieError('machine_not_found', `No machine or device is "${oneLine(name, 100)}".`);
    });
  };
}
