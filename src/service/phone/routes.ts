import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import * as z from 'zod';
import { ClankieError } from '../../core/errors.ts';
import { parseInput } from '../../core/input.ts';
import { readBearer, requireOwnSite } from '../access.ts';
import type { Assets } from './assets.ts';
import { type PairingDependencies, pairClient } from './pairings.ts';

const HEADERS = {
  'content-security-policy': [
    ...['default-src', 'base-uri', 'form-action', 'frame-ancestors'].map((name) => `${name} 'none'`),
    ...['script', 'style', 'img', 'connect', 'manifest', 'worker'].map((name) => `${name}-src 'self'`),
  ].join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

const redeemSchema = z.strictObject({ code: z.string() });

/** Routes that need no credential: the page's files, which hold no data, and pairing. */
export function addPageRoutes(app: FastifyInstance, deps: PairingDependencies): void {
  const { pairings, clients, settings } = deps;
  const open = {
    config: { isOpen: true },
    async onRequest(request: FastifyRequest, reply: FastifyReply) {
      reply.headers(HEADERS);
      requireOwnSite(request.raw, settings['service.publicUrl']);
    },
  };
  app.post('/pair', { ...open, bodyLimit: 1000 }, async (request) => {
    const offer = pairings.redeem(parseInput(redeemSchema, request.body).code);
    return pairClient(offer, clients.identify(readBearer(request.raw)), deps);
  });

  let building: Promise<Assets> | undefined;
  async function sendAsset(request: FastifyRequest, reply: FastifyReply) {
    building ??= import('./assets.ts').then(({ buildAssets }) => buildAssets());
    const assets = await building.catch((error) => {
      building = undefined;
      throw error;
    });
    const asset = assets.get(request.url.replace(/\?.*/s, ''));
    if (!asset) throw new ClankieError('not_found', 'The page has no such file.', { hint: 'Load the page again.' });
    reply.headers(asset.headers);
    if (request.headers['if-none-match'] === asset.headers.etag) return reply.code(304).send();
    const { encoding, body } = await asset.encode(request.headers['accept-encoding']?.toString() ?? '');
    return (encoding ? reply.header('content-encoding', encoding) : reply).send(body);
  }
  for (const path of ['/', '/worker.js', '/page/:name']) app.get(path, open, sendAsset);
}
