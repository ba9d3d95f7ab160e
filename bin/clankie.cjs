#!/usr/bin/env node
const { reportEarly, runtimeDirectory } = require('./early.cjs');

// The installed launcher sets this global for the generation that it hands over to.
const ENTRY = Symbol.for('clankie.entry');

async function main() {
  const args = process.argv.slice(2);
  const entry = Reflect.get(global, ENTRY);
  const again = [entry ? entry.launcher : __filename, ...args];
  const useNewerNode = () => require('./hand-over.cjs').handOver(require('./node.cjs').findNode(), again, process.env);
  if (Number.parseInt(process.versions.node, 10) < 20) return useNewerNode();

  const folder = runtimeDirectory();
  if (!entry && require('node:fs').existsSync(`${folder}/active.json`)) {
    // Change Node first, so that the pid file names the process that serves.
    if (args.includes('serve') && !require('./node.cjs').isNewEnough(process.versions.node)) return useNewerNode();
    const active = require('./generations.cjs').chooseGeneration(folder, args);
    if (active) Reflect.set(global, ENTRY, { launcher: __filename, generation: active.id });
    if (active && active.launcher !== __filename) return require(active.launcher);
  }

  const build = require('./builds.cjs').ensureBuild();
  // Commands that only talk to the service skip the ES module loader, and run on Node 20 as they are.
  if (await require(`${build}/quick.cjs`).runQuick(args)) return;
  if (!require('./node.cjs').isNewEnough(process.versions.node)) return useNewerNode();
  if (args[0] === 'serve') {
    const { setFlagsFromString } = require('node:v8');
    // Loading makes V8 enlarge its space for new objects, and an idle service would keep those 25 MB.
    setFlagsFromString('--semi-space-growth-factor=1');
    // A busy heap would otherwise grow to four times what is live before it is collected.
    setFlagsFromString('--heap-growing-percent=100');
  }
  require('node:module').enableCompileCache(`${build}/compiled`);
  const { run } = await import(require('node:url').pathToFileURL(`${build}/main.mjs`).href);
  await run(args);
}

main().catch(reportEarly);
