import type { OAuthHelpers } from '@cloudflare/workers-oauth-provider';
import type * as z from 'zod';
import { ClankieError, type Failure } from '../src/core/errors.ts';
import { parseInput } from '../src/core/input.ts';
import { limits } from '../src/core/limits.ts';
import { type ConnectorRecord, type EdgeCall, type EdgeOutput, edgeApi } from '../src/integrations/edge/api.ts';
import { documentOf, parseObject } from '../src/integrations/edge/protocol.ts';
import { listDevices, sendCall } from './devices.ts';
import { deviceAt, type Env, version } from './env.ts';
import { countAttempt, readBody } from './guards.ts';
import { askHub } from './hub/ask.ts';
import { openOAuth } from './oauth.ts';
import { hash, hashBearer, newCode, newId, normaliseCode } from './secrets.ts';

type Handlers = { [N in EdgeCall]: (input: z.output<(typeof edgeApi)[N]['input']>) => Promise<EdgeOutput<N>> };

const SELF_AUTHENTICATED = ['device.enrol', 'device.leave'];

/** `POST /v1/NAME`. A connector's token is no credential here. */
export async function serveApi(request: Request, env: Env, name: string): Promise<Response> {
  try {
    if (!SELF_AUTHENTICATED.includes(name) && (await hashBearer(request)) !== env.OWNER_KEY_HASH) throw notTheOwner();
    if (!Object.hasOwn(edgeApi, name)) {
      throw new ClankieError('unknown_operation', 'This Edge has no such call.', { hint: 'Deploy it again.' });
    }
    const text = await (await readBody(request, limits.edgeFormBytes)).text();
    const input = parseInput<unknown>(edgeApi[name as EdgeCall].input, parseObject(text || '{}'));
    const output = await makeHandlers(request, env)[name as EdgeCall](input as never);
    return Response.json(output, { headers: { 'cache-control': 'no-store' } });
  } catch (error) {
    // Credentials are too long to guess, so only failures are counted, and a right one passes during a flood.
    if (error instanceof ClankieError && error.code === 'unauthorized') await countAttempt(request, env, 'api');
    throw error;
  }
}

function makeHandlers(request: Request, env: Env): Handlers {
  const listConnectors = () => listActiveConnectors(env, openOAuth(request, env));
  async function revokeDevice(device: string) {
    const revoked = await askHub(env, 'devices', 'revoke', device);
    await deviceAt(env, revoked.device_id).revoke();
    return revoked;
  }
  return {
    status: async () => ({
      version,
      devices: await askHub(env, 'devices', 'count'),
      connectors: (await listConnectors()).length,
      waiting_requests: await askHub(env, 'requests', 'countWaiting'),
    }),
    async 'device.invite'() {
      const code = newCode(4);
      return { code, expires_at: await askHub(env, 'devices', 'invite', await hash(normaliseCode(code))) };
    },
    async 'device.enrol'({ code, name }) {
      const secret = newId('clankie_device', 32);
      const device = await askHub(env, 'devices', 'enrol', await hash(normaliseCode(code)), name, await hash(secret));
      return { ...device, secret };
    },
    async 'device.leave'({ device }) {
      if ((await askHub(env, 'devices', 'checkSecret', device, await hashBearer(request))) === 'unknown') {
        throw new ClankieError('unauthorized', 'The Edge does not know this device.', { hint: 'Enrol it again.' });
      }
      return revokeDevice(device);
    },
    'device.list': ({ offset }) => listDevices(env, offset),
    'device.rename': ({ device, name }) => askHub(env, 'devices', 'rename', device, name),
    'device.default': async ({ device }) => ({ device: await askHub(env, 'devices', 'setDefault', device) }),
    'device.revoke': ({ device }) => revokeDevice(device),
    async 'device.call'({ device, grants, ...input }) {
      const { device_id, name } = await askHub(env, 'devices', 'choose', device, []);
      const connector = { id: 'owner', name: 'owner', grants };
      const { error, result } = documentOf(await sendCall(env, device_id, { connector, tool: 'herdr_call', input }));
      if (error) throw ClankieError.from(error as Failure);
      return { device_id, name, result };
    },
    'request.show': ({ code }) => askHub(env, 'requests', 'show', code),
    async 'request.approve'({ code, grants, name }) {
      // Listing removes expired connectors, which frees their names and places.
      await listConnectors();
      return askHub(env, 'requests', 'approve', code, grants, name);
    },
    'request.deny': ({ code }) => askHub(env, 'requests', 'deny', code),
    'connector.list': async () => ({ connectors: await listConnectors() }),
    async 'connector.revoke'({ connector: wanted }) {
      const { connector, deviceIds } = await askHub(env, 'connectors', 'revoke', wanted);
      const oauth = openOAuth(request, env);
      const { items } = await oauth.listUserGrants(connector.id);
      await Promise.all(items.map(({ id }) => oauth.revokeGrant(id, connector.id)));
      // An unreachable Durable Object has already lost its calls.
      await Promise.allSettled(deviceIds.map((id) => deviceAt(env, id).cutOff(connector.id)));
      return connector;
    },
  };
}

/** Forgets each connector whose grant has expired, was never collected, or was given back by the connector itself. */
async function listActiveConnectors(env: Env, oauth: OAuthHelpers): Promise<ConnectorRecord[]> {
  const active: ConnectorRecord[] = [];
  for (const { isConnecting, ...connector } of await askHub(env, 'requests', 'listConnectors')) {
    if (isConnecting || (await oauth.listUserGrants(connector.id)).items.length > 0) active.push(connector);
    else await askHub(env, 'connectors', 'forget', connector.id);
  }
  return active;
}

const notTheOwner = () =>
  new ClankieError('unauthorized', "This is not the key of this Edge's owner.", {
    hint: 'Use the computer that deployed it.',
  });
