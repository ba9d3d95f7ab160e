const fs = require('node:fs');
const path = require('node:path');
const { failure } = require('./early.cjs');

// pi reads files beside its own code, so it cannot be bundled.
const UNBUNDLED = ['@earendil-works/pi-coding-agent', '@earendil-works/pi-tui'];
// Bundled CommonJS libraries still expect these.
const COMMONJS_GLOBALS = `const { filename: __filename, dirname: __dirname } = import.meta;
const require = process.getBuiltinModule('node:module').createRequire(__filename);`;
// Importing one of these as an ES module loads all that it would load lazily. For http that is the whole of fetch.
const LAZY_BUILTINS = ['http', 'fs', 'fs/promises', 'util', 'util/types', 'crypto', 'process'];
const KEPT_FOR_MS = 24 * 60 * 60 * 1000;
const ALWAYS_KEPT = 3;

/**
 * Bundles the source into `target`, which appears whole or not at all.
 * @param {string} root
 * @param {string} target
 */
function compile(root, target) {
  const scratch = `${target}.${process.pid}.tmp`;
  fs.mkdirSync(scratch, { recursive: true });
  try {
    bundle(root, scratch);
    fs.renameSync(scratch, target);
  } catch (error) {
    // Another first run may have finished the same build.
    if (!fs.existsSync(target)) throw explain(/** @type {Error} */ (error), root);
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
  removeOldBuilds(path.dirname(target));
}

/** @type {(root: string, outdir: string) => void} */
function bundle(root, outdir) {
  const esbuild = require('esbuild');
  const { version } = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));
  /** @type {import('esbuild').BuildOptions} */
  const common = {
    absWorkingDir: root,
    outdir,
    bundle: true,
    platform: 'node',
    logLevel: 'silent',
    define: { BUILD: JSON.stringify({ root, version }) },
  };
  esbuild.buildSync({
    ...common,
    entryPoints: ['src/cli/quick.ts'],
    format: 'cjs',
    target: 'node20',
    outExtension: { '.js': '.cjs' },
  });
  esbuild.buildSync({
    ...common,
    entryPoints: ['src/cli/main.ts'],
    format: 'esm',
    target: 'node22',
    splitting: true,
    mainFields: ['module', 'main'],
    outExtension: { '.js': '.mjs' },
    external: UNBUNDLED,
    alias: Object.fromEntries(LAZY_BUILTINS.map((name) => [`node:${name}`, writeShim(outdir, name)])),
    minifyWhitespace: true,
    lineLimit: 200,
    banner: { js: COMMONJS_GLOBALS },
  });
  // The build may live in a cache, far from the packages that it leaves out.
  const modules = require.resolve.paths('.clankie')?.find((folder) => fs.existsSync(`${folder}/${UNBUNDLED[0]}`));
  if (!modules) throw new Error(`${UNBUNDLED[0]} is not installed.`);
  fs.symlinkSync(modules, path.join(outdir, 'node_modules'));
}

/** @type {(folder: string, name: string) => string} */
function writeShim(folder, name) {
  const file = path.join(folder, `${name.replace('/', '-')}.cjs`);
  fs.writeFileSync(file, `module.exports = process.getBuiltinModule('node:${name}');`);
  return file;
}

/** @type {(error: Error, root: string) => Error} */
function explain(error, root) {
  const cause = error.message.split('\nRequire stack:')[0];
  const isCheckout = fs.existsSync(path.join(root, 'package-lock.json'));
  const hint = isCheckout ? `Correct the source, or run \`npm ci\` in ${root}.` : 'Install Clankie again.';
  return failure('build_failed', `Clankie could not be built from ${root}. ${cause}`, hint);
}

/**
 * Recent builds stay, since a service that is running may still load a part of one.
 * @param {string} parent
 */
function removeOldBuilds(parent) {
  const builds = fs.readdirSync(parent).map((name) => {
    const folder = path.join(parent, name);
    return { folder, madeAt: fs.statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? 0 };
  });
  for (const { folder, madeAt } of builds.sort((one, other) => other.madeAt - one.madeAt).slice(ALWAYS_KEPT)) {
    try {
      if (Date.now() - madeAt > KEPT_FOR_MS) fs.rmSync(folder, { recursive: true, force: true });
    } catch {
      // A build that root owns must not fail this command.
    }
  }
}

module.exports = { compile };
