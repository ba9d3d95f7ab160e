import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { EPOCH, hashContract, tools } from '../../../src/integrations/mcp/contract.ts';

const GATES = 'confirm_dirty=false confirm_busy=false';

// Epoch 2's tools: `*` is required, `=` a default and `<=` a maximum. After a bar is what Clankie adds.
const EXPECTED = {
  methods: 'query=""',
  inspect: '',
  skill: 'refresh=false include_native_reference=true',
  call: 'method* params | idempotency_key',
  since: 'cursor=0 workspace',
  fs_read: 'path* start_line=1 end_line max_bytes=16384<=262144 | offset',
  fs_list: 'path* recursive=false glob max_entries=200<=2000 | offset',
  fs_grep: 'root* pattern* regex=false glob case_insensitive=false max_matches=50<=1000 max_bytes=65536<=1048576',
  fs_image: 'path* max_bytes=2097152<=8000000',
  fs_edit: `path* old_string* new_string* ${GATES} | idempotency_key`,
  fs_write: `path* content* overwrite=false ${GATES} | idempotency_key`,
  fs_patch: `root* patch* dry_run=false ${GATES} | idempotency_key`,
  git: 'root* action* path staged=false max_count=20<=100 max_bytes=65536<=512000 | offset',
  exec: 'workspace command* project_root timeout_ms=30000<=60000 confirm_busy=false | idempotency_key',
  exec_start: 'root* command* confirm_busy=false | idempotency_key',
  exec_read: 'session_id* stream="both" offset limit<=262144 | tail=false',
  exec_kill: 'session_id* | idempotency_key',
  prompt: 'target* text* wait idempotency_key',
};

const spell = ({ properties, required = [] }) =>
  Object.entries(properties)
    .map(([name, { default: usual, maximum }]) =>
      [
        name,
        required.includes(name) && '*',
        usual !== undefined && `=${JSON.stringify(usual)}`,
        maximum && `<=${maximum}`,
      ]
        .filter(Boolean)
        .join(''),
    )
    .join(' ');

test('the tools are the 18 of epoch 2, with their parameters and defaults', () => {
  expect(tools.map(({ name, inputSchema }) => [name, spell(inputSchema)])).toEqual(
    Object.entries(EXPECTED).map(([name, parameters]) => [`herdr_${name}`, parameters.replace(' | ', ' ')]),
  );
  expect(spell(tools.at(-1).inputSchema.properties.wait)).toBe('until timeout_ms=25000<=60000');
});

test('a change to the contract is a new epoch: see docs/adr/0011', async () => {
  expect([EPOCH, await hashContract()]).toEqual([
    2,
    'sha256:5473dda3e5bb0aa7a52bffe95f23c0fbb03722f2937a5ee1e63034264ccbe0fb',
  ]);
});

test('a tool either says that it only reads, or takes a key', () => {
  for (const { name, annotations, inputSchema } of tools) {
    expect([name, annotations.readOnlyHint]).toEqual([name, !('idempotency_key' in inputSchema.properties)]);
  }
});

test('the list is under 10 KB, and has nothing that makes a connector drop it', () => {
  const text = JSON.stringify({ tools });
  expect(Buffer.byteLength(text)).toBeLessThan(10_000);
  expect(text).not.toMatch(/propertyNames|exclusiveM|additionalProperties|anyOf|oneOf|\$ref/);
});

test("the contract and its server bundle for a Worker, with nothing of Node's or of the service's", async () => {
  const { metafile } = await build({
    entryPoints: [join(import.meta.dirname, '../../../src/integrations/mcp/server.ts')],
    bundle: true,
    platform: 'neutral',
    conditions: ['workerd'],
    write: false,
    metafile: true,
  });
  const own = Object.keys(metafile.inputs).filter((path) => path.startsWith('src/'));
  expect(own.sort()).toEqual([
    'src/core/limits.ts',
    ...['mcp/contract', 'mcp/inputs', 'mcp/server', 'workstation/inputs'].map((name) => `src/integrations/${name}.ts`),
  ]);
});
