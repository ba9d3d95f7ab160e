import { commonBinFolders, findProgram } from '../../src/hosts/programs.ts';

/** Clankie would find such a herdr from any sandbox, and so would not install its own. */
export const isHerdrSystemWide = Boolean(findProgram('herdr', { PATH: '/usr/bin:/bin' }, commonBinFolders('/nowhere')));
