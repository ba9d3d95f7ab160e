// Picks the generation that runs. The installed package does this, so that a broken generation cannot get it wrong. The
// files are those of src/core/generation.ts, which cannot be loaded before there is a build.
const fs = require('node:fs');
const path = require('node:path');
const { failure } = require('./early.cjs');

// Commands that repair a broken generation must not run on it.
const INSTALLED_ONLY = ['runtime', 'restore'];
// A stop, a restart and a refused start-up.
const ORDERLY_EXITS = [0, 75, 78];
// The commands whose death ends a probation.
const WATCHED = [
  { command: 'serve', mark: 'started.pid', reason: 'It crashed or was killed.' },
  { command: 'edge link run', mark: 'link-started.pid', reason: 'Its link crashed or was killed.' },
];

/** @typedef {import('../src/core/generation.ts').GenerationPointer} Pointer */

/**
 * Returns the generation to hand over to, or undefined for the installed package.
 * @param {string} folder
 * @param {string[]} args
 * @returns {{id: string, launcher: string} | undefined}
 */
function chooseGeneration(folder, args) {
  const words = args.filter((word) => word !== '--json');
  if (INSTALLED_ONLY.includes(words[0] || '')) return undefined;
  const pointer = readPointer(folder);
  const watched = WATCHED.find(({ command }) => command === words.join(' '));
  const { active } = watched ? noteStart(folder, pointer, watched) : pointer;
  if (!active.root) return undefined;
  const launcher = path.join(active.root, 'bin/clankie.cjs');
  if (fs.existsSync(launcher)) return { id: active.id, launcher };
  const message = `Generation ${active.id} is active, and is missing from ${active.root}.`;
  throw failure('file_error', message, 'Run `clankie runtime activate installed`.');
}

/** @type {(folder: string) => Pointer} */
function readPointer(folder) {
  const file = path.join(folder, 'active.json');
  try {
    const pointer = JSON.parse(fs.readFileSync(file, 'utf8'));
    if (typeof pointer.active.id === 'string') return pointer;
  } catch {
    // It is reported below.
  }
  throw failure('file_error', `${file} cannot be read.`, 'Remove it to run the installed package.');
}

/** @type {(folder: string, pointer: Pointer) => Pointer} */
function savePointer(folder, pointer) {
  const file = path.join(folder, 'active.json');
  fs.writeFileSync(`${file}.${process.pid}`, JSON.stringify(pointer), { mode: 0o600, flush: true });
  fs.renameSync(`${file}.${process.pid}`, file);
  return pointer;
}

/**
 * On probation, a process leaves a pid file unless it exits cleanly. The next start finds that file and rolls back.
 * @type {(folder: string, saved: Pointer, watched: {mark: string, reason: string}) => Pointer}
 */
function noteStart(folder, saved, watched) {
  const owed = saved.owedProbationMs;
  const pointer = owed
    ? savePointer(folder, { ...saved, probationUntil: Date.now() + owed, owedProbationMs: 0 })
    : saved;
  const { active, previous, probationUntil } = pointer;
  const mark = path.join(folder, watched.mark);
  if (!(Date.now() < probationUntil)) return pointer;
  const pid = fs.existsSync(mark) ? Number(fs.readFileSync(mark, 'utf8')) : 0;
  if (pid && isAlive(pid)) return pointer;
  if (pid && previous && pointer.canGoBack) {
    const failed = { id: active.id, reason: watched.reason };
    return savePointer(folder, {
      ...pointer,
      active: previous,
      previous: null,
      at: Date.now(),
      probationUntil: 0,
      failed,
    });
  }
  fs.writeFileSync(mark, String(process.pid), { mode: 0o600 });
  process.on('exit', (code) => {
    const isOurs = fs.existsSync(mark) && fs.readFileSync(mark, 'utf8') === String(process.pid);
    if (isOurs && ORDERLY_EXITS.includes(code)) fs.rmSync(mark, { force: true });
  });
  return pointer;
}

/**
 * A dead process can still be signalled until it is collected, which a container's init may be slow to do.
 * @param {number} pid
 */
function isAlive(pid) {
  try {
    if (process.platform === 'linux') return !/^State:\s+Z/m.test(fs.readFileSync(`/proc/${pid}/status`, 'utf8'));
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

module.exports = { chooseGeneration };
