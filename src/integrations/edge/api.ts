// The Edge's own API, `POST /v1/NAME`. The Worker bundles it, so it loads nothing of Node's.
import * as z from 'zod';
import { CLIENT_NAME, GRANTS } from '../../core/callers.ts';

const name = z.string().regex(CLIENT_NAME.pattern, CLIENT_NAME.rule);
// A name that looked like an id could be taken for another device.
const deviceName = name.refine((text) => !/^dev_/i.test(text), 'A name cannot begin with dev_');
const device = z.string().min(1).max(128).describe('Its name or id');
const code = z.string().min(1).max(64);
const grants = z.array(z.enum(GRANTS)).min(1);
const nothing = z.strictObject({});

const deviceSchema = z.object({
  device_id: z.string(),
  name: z.string(),
  is_default: z.boolean(),
  enrolled_at: z.string(),
});

const presenceSchema = z.object({
  connection: z.enum(['online', 'offline']),
  last_seen_at: z.string().nullable(),
  link_version: z.string().nullable(),
});

export const requestSchema = z.object({
  client_name: z.string().describe('What it calls itself, which nobody has checked'),
  redirect_host: z.string().describe('Where its tokens go'),
});

export const connectorSchema = z.object({
  id: z.string(),
  name: z.string(),
  grants,
  ...requestSchema.shape,
  approved_at: z.string(),
  last_used_at: z.string().nullable(),
});

const edgeStatus = z.object({ version: z.string(), devices: z.int(), connectors: z.int(), waiting_requests: z.int() });
const approval = z.strictObject({ code, grants: grants.default(['read']), name: name.optional() });

export type DeviceRecord = z.infer<typeof deviceSchema>;
export type DevicePresence = z.infer<typeof presenceSchema>;
export type ConsentRequest = z.infer<typeof requestSchema>;
export type ConnectorRecord = z.infer<typeof connectorSchema>;

const route = <I extends z.ZodType, O extends z.ZodType>(input: I, output: O) => ({ input, output });

/** `device.enrol` takes an invitation, and `device.leave` the device's secret. The rest take the owner's key. */
export const edgeApi = {
  status: route(nothing, edgeStatus),
  'device.invite': route(nothing, z.object({ code: z.string(), expires_at: z.string() })),
  'device.enrol': route(z.strictObject({ code, name: deviceName }), deviceSchema.extend({ secret: z.string() })),
  'device.leave': route(z.strictObject({ device }), deviceSchema),
  'device.list': route(
    z.strictObject({ offset: z.int().min(0).default(0) }),
    z.object({ devices: z.array(deviceSchema.extend(presenceSchema.shape)), next_offset: z.int().nullable() }),
  ),
  'device.rename': route(z.strictObject({ device, name: deviceName }), deviceSchema),
  'device.default': route(z.strictObject({ device: device.nullable() }), z.object({ device: deviceSchema.nullable() })),
  'device.revoke': route(z.strictObject({ device }), deviceSchema),
  'device.call': route(
    z.strictObject({ device, method: z.string(), params: z.record(z.string(), z.unknown()), grants }),
    z.object({ device_id: z.string(), name: z.string(), result: z.unknown() }),
  ),
  'request.show': route(z.strictObject({ code }), requestSchema),
  'request.approve': route(approval, connectorSchema),
  'request.deny': route(z.strictObject({ code }), requestSchema),
  'connector.list': route(nothing, z.object({ connectors: z.array(connectorSchema) })),
  'connector.revoke': route(z.strictObject({ connector: z.string().min(1).max(128) }), connectorSchema),
};

export type EdgeCall = keyof typeof edgeApi;
export type EdgeInput<N extends EdgeCall> = z.input<(typeof edgeApi)[N]['input']>;
export type EdgeOutput<N extends EdgeCall> = z.output<(typeof edgeApi)[N]['output']>;
