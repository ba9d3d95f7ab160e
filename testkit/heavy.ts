export const isHeavy = Boolean(process.env.CLANKIE_TEST_HEAVY);

/** The arguments of `skip` for a test that CI has no time for. */
export const UNLESS_HEAVY = [!isHeavy, 'it is slow: set CLANKIE_TEST_HEAVY=1'] as const;
