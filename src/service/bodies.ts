import { errorCodes, type FastifyRequest } from 'fastify';
import { Uploads } from '../core/uploads.ts';

// Memory is the process's, so the port and the socket share one budget.
const uploads = new Uploads();

/** A request's body, or as much as shows that it is over its route's limit. */
export async function readUpToLimit({ raw, routeOptions }: FastifyRequest): Promise<Buffer> {
  // Leaving the loop must not close the connection, on which the refusal has yet to go.
  const chunks = raw.iterator({ destroyOnReturn: false });
  const { buffer, length } = await uploads.read(chunks, routeOptions.bodyLimit).catch((error) => {
    // A client that leaves is no fault of the service's.
    throw raw.errored ? Object.assign(error, { statusCode: 400 }) : error;
  });
  return Buffer.from(buffer, 0, length);
}

export const isDeclaredTooLong = ({ headers, routeOptions }: FastifyRequest): boolean =>
  Number(headers['content-length']) > routeOptions.bodyLimit;

/** A request's whole body. Throws if it is over its route's limit. */
export async function readBody(request: FastifyRequest): Promise<Buffer> {
  const body = isDeclaredTooLong(request) ? undefined : await readUpToLimit(request);
  if (!body || body.length > request.routeOptions.bodyLimit) throw new errorCodes.FST_ERR_CTP_BODY_TOO_LARGE();
  return body;
}
