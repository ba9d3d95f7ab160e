import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** The living processes whose environment, arguments or folder name one of these roots, apart from those expected. */
export function findSurvivors(roots: string[], expected: number[]): string[] {
  return readdirSync('/proc').flatMap((pid) => {
    if (!/^\d+$/.test(pid) || expected.includes(Number(pid))) return [];
    try {
      const [command = '', environment = ''] = ['cmdline', 'environ'].map((file) =>
        readFileSync(`/proc/${pid}/${file}`, 'utf8').replaceAll('\0', ' '),
      );
      const folder = readlinkSync(`/proc/${pid}/cwd`);
      const isOurs = roots.some((root) => `${command} ${environment} ${folder}`.includes(root));
      return isOurs ? `${pid} ${command.trim().slice(0, 200)}, in ${folder}` : [];
    } catch {
      // It has just ended, or is somebody else's.
      return [];
    }
  });
}
