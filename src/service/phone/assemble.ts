import type { FastifyInstance } from 'fastify';
import type { Census } from '../../census/census.ts';
import type { Dispatcher } from '../../core/dispatcher.ts';
import type { Journal } from '../../core/journal.ts';
import type { Bound } from '../bind.ts';
import type { Clients } from '../clients.ts';
import { pageOperations } from './page-operations.ts';
import { pairingOperations } from './pairing-operations.ts';
import { Pairings } from './pairings.ts';
import { addPageRoutes } from './routes.ts';
import { terminalOperations } from './terminal-operations.ts';

type Dependencies = {
  bound: Bound;
  journal: Journal;
  dispatcher: Dispatcher;
  census: Census;
  clients: Clients;
  url(): string | null;
};

/** The page, pairing and live terminals. */
export function assemblePhone({ bound, journal, dispatcher, census, clients, url }: Dependencies) {
  const { settings } = bound;
  const pairings = new Pairings();
  return {
    operations: {
      ...pairingOperations({ pairings, clients, settings, url }),
      ...pageOperations(dispatcher, journal),
      ...terminalOperations(census, bound.server?.cli),
    },
    addRoutes: (app: FastifyInstance) => addPageRoutes(app, { pairings, clients, dispatcher, settings }),
  };
}
