/** Undoes differences in how agents record a prompt: trimming, tabs made spaces, invisible characters dropped. */
export const normalise = (text: string): string =>
  text
    .toWellFormed()
    .replace(/\p{Default_Ignorable_Code_Point}/gu, '')
    .normalize()
    .replace(/\s+/g, ' ')
    .trim();
