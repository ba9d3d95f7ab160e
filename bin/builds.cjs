// Clankie is built on first run, because npm cannot run a build script in a global install from Git.
const fs = require('node:fs');
const path = require('node:path');
const { cacheDirectory, failure } = require('./early.cjs');

const root = path.dirname(__dirname);

/** Returns the folder that holds the build of today's source, making it if need be. */
function ensureBuild() {
  const name = fingerprint();
  const beside = path.join(root, 'dist');
  if (fs.existsSync(path.join(beside, name))) return path.join(beside, name);
  const cached = path.join(cacheDirectory(), 'builds');
  if (fs.existsSync(path.join(cached, name))) return path.join(cached, name);

  const parent = [beside, cached].find(canWrite);
  if (!parent) {
    const message = `Clankie builds itself on its first run, and can write to neither ${beside} nor ${cached}.`;
    throw failure('file_error', message, 'Set XDG_CACHE_HOME to a folder that you can write to.');
  }
  require('./compile.cjs').compile(root, path.join(parent, name));
  return path.join(parent, name);
}

// Hashes sizes and times, not content: every command runs this, and loading node:crypto alone costs more. The time is
// ctime, which an archive or `cp -p` cannot set back.
function fingerprint() {
  let first = 0x811c9dc5;
  let second = 0;
  const mix = (/** @type {number} */ value) => {
    first = Math.imul(first ^ value, 0x01000193);
    second = (Math.imul(second, 31) + value) | 0;
  };
  const addFile = (/** @type {string} */ file) => {
    const stats = fs.statSync(file, { throwIfNoEntry: false });
    mix(stats?.size ?? 0);
    mix(((stats?.ctimeMs ?? 0) * 1000) | 0);
  };
  // Renaming a file changes its time, but moving its folder does not.
  const addFolder = (/** @type {string} */ folder) => {
    for (let index = 0; index < folder.length; index++) mix(folder.charCodeAt(index));
    for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
      if (!entry.name.startsWith('.')) (entry.isDirectory() ? addFolder : addFile)(`${folder}/${entry.name}`);
    }
  };
  addFolder(`${root}/src`);
  for (const name of ['package.json', 'bin/compile.cjs', 'node_modules/.package-lock.json']) addFile(`${root}/${name}`);
  return `${(first >>> 0).toString(16)}-${(second >>> 0).toString(16)}`;
}

/** @param {string} folder */
function canWrite(folder) {
  try {
    fs.mkdirSync(folder, { recursive: true });
    fs.accessSync(folder, fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

module.exports = { ensureBuild };
