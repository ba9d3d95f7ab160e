import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';

/** Contents by relative path. */
type Files = Record<string, string | Buffer>;

/** A Git project with the files committed. */
export function makeProject(root: string, files: Files = {}) {
  const identity = ['-c', 'user.name=Ada', '-c', 'user.email=ada@example.com', '-c', 'gc.auto=0'];
  const project = {
    root,
    at: (name: string) => join(root, name),
    read: (name: string, encoding: BufferEncoding = 'utf8') => readFileSync(join(root, name), encoding),
    git: (...args: string[]) =>
      execFileSync('git', [...identity, ...args], {
        cwd: root,
        env: { PATH: process.env.PATH },
        stdio: 'pipe',
        maxBuffer: 1e8,
      }).toString(),
    write(more: Files) {
      for (const [name, content] of Object.entries(more)) {
        mkdirSync(dirname(join(root, name)), { recursive: true });
        writeFileSync(join(root, name), content);
      }
    },
    commit(message = 'First') {
      project.git('add', '--all');
      project.git('commit', '--quiet', '--allow-empty', '-m', message);
    },
    /** Every file and folder outside `.git`, with its content. */
    tree: (): Record<string, string | null> =>
      Object.fromEntries(
        readdirSync(root, { recursive: true, withFileTypes: true })
          .map((entry) => [relative(root, join(entry.parentPath, entry.name)), entry] as const)
          .filter(([name]) => !/^\.git(\/|$)/.test(name))
          .map(([name, entry]) => [name, entry.isFile() ? project.read(name, 'latin1') : null]),
      ),
  };
  mkdirSync(root, { recursive: true });
  project.git('init', '--quiet', '--initial-branch=main', '--template=');
  project.write(files);
  project.commit();
  return project;
}

export const numbered = (count: number, word = 'line') =>
  Array.from({ length: count }, (_, at) => `${word} ${at + 1}\n`).join('');
