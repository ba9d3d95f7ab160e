import { errorCodes, type FastifyRequest } from 'fastify';
import { Uploads } from '../core/uploads.ts';

// The port and the socket share one memory budget.
const uploads = new Uploads();

export async function readUpToLimit({ raw, routeOptions }: FastifyRequest): Promise<Buffer> {
  // Leaving the loop must not close the connection, which still has to carry the refusal.
  const chunks = raw.iterator({ destroyOnReturn: false });
  const { buffer, length } = await uploads.read(chunks, routeOptions.bodyLimit).catch((error) => {
    // A client that disconnects is not a server error.
    throw raw.errored ? Object.assign(error, { statusCode: 400 }) : error;
  });
  return Buffer.from(buffer, 0, length);
}

export const isDeclaredTooLong = ({ headers, routeOptions }: FastifyRequest): boolean =>
  Number(headers['content-length']) > routeOptions.bodyLimit;

export async function readBody(request: FastifyRequest): Promise<Buffer> {
  const body = isDeclaredTooLong(request) ? undefined : await readUpToLimit(request);
  if (!body || body.length > request.routeOptions.bodyLimit) throw new errorCodes.FST_ERR_CTP_BODY_TOO_LARGE();
  return body;
}
