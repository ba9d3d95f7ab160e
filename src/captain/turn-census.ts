import type { Census } from '../census/census.ts';
import { findSeat, type SeatClaim } from '../census/seat.ts';
import type { CensusView, Seat } from '../census/text.ts';

export type TurnCensus = ReturnType<typeof createTurnCensus>;

/** Gives each turn its view of the fleet. Seats are not stored: after a restart a pane id may be another pane's. */
export function createTurnCensus(census: Census, home: string) {
  const seats = new Map<string, Promise<Seat | undefined>>();
  return {
    /** Asks herdr now, so that the answer is ready when the turn starts. */
    claimSeat: (turnId: string, claim: SeatClaim) =>
      void seats.set(turnId, findSeat(claim, census.local.source?.herdr)),
    release: (turnId: string) => void seats.delete(turnId),
    async censusFor(turnId: string): Promise<() => CensusView | undefined> {
      // No other machine is waited for.
      const [seat] = await Promise.all([seats.get(turnId), census.local.pollIfOverdue()]);
      return () => {
        const fleet = census.current();
        return fleet.reachable || fleet.machines.length > 1 ? { ...fleet, seat, home } : undefined;
      };
    },
  };
}
