import type { FastifyInstance } from 'fastify';
import type { Census } from '../../census/census.ts';
import type { Journal } from '../../core/journal.ts';
import type { HerdrCli } from '../../herdr/cli.ts';
import { pageOperations } from './page-operations.ts';
import { type PairingDependencies, Pairings, pairingOperations } from './pairings.ts';
import { addPageRoutes } from './routes.ts';
import { terminalOperations } from './terminal-operations.ts';

type Dependencies = Omit<PairingDependencies, 'pairings'> & { journal: Journal; census: Census; cli?: HerdrCli };

export function assemblePhone(deps: Dependencies) {
  const pairing = { ...deps, pairings: new Pairings() };
  return {
    operations: {
      ...pairingOperations(pairing),
      ...pageOperations(deps.dispatcher, deps.journal),
      ...terminalOperations(deps.census, deps.cli),
    },
    addRoutes: (app: FastifyInstance) => addPageRoutes(app, pairing),
  };
}
