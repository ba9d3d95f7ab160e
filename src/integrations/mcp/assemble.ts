import { newId } from '../../core/ids.ts';
import type { Uses } from '../shared/context.ts';
import { herdrHandlers } from './herdr-handlers.ts';
import { runTool } from './tools.ts';

export type Mcp = ReturnType<typeof assemble>;

export function assemble(services: Uses) {
  return {
    handlers: herdrHandlers(services),
    runTool: runTool.bind(null, { ...services, stopping: services.signal, bootId: newId('boot') }),
    // Only HTTP needs the SDK. `clankie mcp` and the Edge speak the protocol themselves.
    loadHttp: () => import('./http.ts'),
  };
}
