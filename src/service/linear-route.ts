import type { FastifyError, FastifyInstance } from 'fastify';
import { ClankieError, codeOf } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import type { Inbox } from '../integrations/inbox/assemble.ts';
import { readBody } from './bodies.ts';

/** Linear's webhook. It is open to anybody, under any host name: the signature is its credential. */
export function addLinearRoute(app: FastifyInstance, loadInbox: () => Promise<Inbox>): void {
  // In a scope of its own, so that this route alone gets the body as bytes.
  void app.register(async (scope) => {
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', readBody);
    scope.setErrorHandler(async (thrown: FastifyError) => {
      const inbox = await loadInbox();
      const error = thrown.statusCode === 413 ? inbox.eventTooBig() : thrown;
      if (error instanceof ClankieError) inbox.noteRefusal(error);
      // The error's message names a path, which a stranger must not see.
      if (codeOf(error) === 'file_error') throw new ClankieError('file_error', 'The signing secret cannot be read.');
      throw error;
    });
    const onRequest = async () => void (await loadInbox()).requireSecret();
    const options = { config: { isOpen: true }, bodyLimit: limits.inboxEventBytes, onRequest };
    scope.post<{ Body: Buffer | undefined }>('/hooks/linear', options, async ({ body = Buffer.alloc(0), headers }) =>
      (await loadInbox()).receive({ body, headers }),
    );
  });
}
