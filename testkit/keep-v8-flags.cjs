// `serve` changes V8's flags to keep an idle service small, and V8 then discards the snapshot's compiled code.
// The benchmark measures what those flags are for.
if (process.argv.includes('serve')) Object.assign(require('node:v8'), { setFlagsFromString() {} });
