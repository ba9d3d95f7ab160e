import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export type Folder = ReturnType<typeof inFolder>;
/** Contents by relative path. */
type Files = Record<string, string>;

/** Git and files in one folder, with no configuration but the repository's. */
export function inFolder(path: string) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
  const identity = ['-c', 'user.name=Owner', '-c', 'user.email=owner@example.test'];
  const folder = {
    path,
    git: (...args: string[]) =>
      execFileSync('git', [...identity, ...args], { cwd: path, env, encoding: 'utf8', stdio: 'pipe' }).trim(),
    read: (name: string) => readFileSync(join(path, name), 'utf8'),
    write(files: Files) {
      for (const [name, text] of Object.entries(files)) {
        mkdirSync(dirname(join(path, name)), { recursive: true });
        writeFileSync(join(path, name), text);
      }
    },
    commit(files: Files, message = 'Change'): string {
      folder.write(files);
      folder.git('add', '-f', '--', ...Object.keys(files));
      folder.git('commit', '-qm', message);
      return folder.git('rev-parse', 'HEAD');
    },
  };
  return folder;
}

export function createRepository(path: string, files: Files = { 'README.md': 'A project.\n' }) {
  mkdirSync(path, { recursive: true });
  const repository = inFolder(path);
  repository.git('init', '-qb', 'main');
  repository.commit(files, 'Begin');
  return repository;
}
