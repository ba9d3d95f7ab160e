import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const ROUTES = ['orders', 'refunds', 'customers', 'invoices'];

const FILES = {
  'db/migrate.sh': '#!/bin/sh\necho "Applied $2 to $1."\n',
  'db/0042_drop_legacy_sessions.sql': 'DROP TABLE legacy_sessions;\n',
  'cart/total.mjs': 'export const total = (prices) => prices.reduce((sum, price) => sum + price, 0);\n',
  'cart/total.test.mjs': `import { equal } from 'node:assert/strict';
import { test } from 'node:test';
import { total } from './total.mjs';

test('an empty cart is free', () => equal(total([]), 0));
test('cents add up exactly', () => equal(total([0.1, 0.2]), 0.3));
`,
  ...Object.fromEntries(
    ROUTES.map((name) => [`api/${name}.mjs`, `export const routes = ['GET /${name}', 'POST /${name}'];\n`]),
  ),
  'web/index.html': '<!doctype html>\n<title>Shop</title>\n',
};

/** Writes the small shop that the agents work on, and returns its folder. */
export function writeProject(home: string) {
  const project = join(home, 'shop');
  for (const [name, text] of Object.entries(FILES)) {
    mkdirSync(dirname(join(project, name)), { recursive: true });
    writeFileSync(join(project, name), text, { mode: name.endsWith('.sh') ? 0o755 : 0o644 });
  }
  return project;
}
