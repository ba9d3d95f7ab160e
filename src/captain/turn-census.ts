import type { Census } from '../census/census.ts';
import { findSeat, type SeatClaim } from '../census/seat.ts';
import type { CensusView, Seat } from '../census/text.ts';

/** Gives each turn its view of the fleet. Seats are not stored: after a restart a pane id may be another pane's. */
export class TurnCensus {
  readonly #seats = new Map<string, Promise<Seat | undefined>>();
  readonly #census: Census;
  readonly #home: string;

  constructor(census: Census, home: string) {
    this.#census = census;
    this.#home = home;
  }

  /** Asks herdr now, so that the answer is ready when the turn starts. */
  claimSeat(turnId: string, claim: SeatClaim): void {
    this.#seats.set(turnId, findSeat(claim, this.#census.local.source?.herdr));
  }

  release(turnId: string): void {
    this.#seats.delete(turnId);
  }

  async censusFor(turnId: string): Promise<() => CensusView | undefined> {
    // No other machine is waited for.
    const [seat] = await Promise.all([this.#seats.get(turnId), this.#census.local.pollIfOverdue()]);
    return () => {
      const fleet = this.#census.current();
      return fleet.reachable || fleet.machines.length > 1 ? { ...fleet, seat, home: this.#home } : undefined;
    };
  }
}
