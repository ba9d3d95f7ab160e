import * as z from 'zod';
import { isSamePath } from '../core/files.ts';
import type { Herdr } from '../herdr/client.ts';
import type { Seat } from './text.ts';

/** What a client read from its own environment. */
export const seatClaimSchema = z.strictObject({ socket: z.string().max(4096), pane_id: z.string().max(100) });

export type SeatClaim = z.infer<typeof seatClaimSchema>;

/** A pane id is meaningful only on its own server, and only while the pane exists. */
export async function findSeat(claim: SeatClaim | undefined, herdr: Herdr | undefined): Promise<Seat | undefined> {
  if (!claim || !herdr || !isSamePath(claim.socket, herdr.socket)) return undefined;
  return herdr.findPane(claim.pane_id).catch(() => undefined);
}
