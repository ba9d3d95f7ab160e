/** Whether to add what is opt-in: longer fuzzing, and a second kind of install. */
export const isHeavy = Boolean(process.env.CLANKIE_TEST_HEAVY);
