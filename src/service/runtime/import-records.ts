import { existsSync } from 'node:fs';
import { raiseAlert } from '../../core/alerts.ts';
import type { Flags } from '../../core/flags.ts';
import { readPointer, runtimeFiles } from '../../core/generation.ts';
import type { Journal } from '../../core/journal.ts';
import { type Ledger, receiptSchema } from '../../core/ledger.ts';
import type { Places } from '../../core/places.ts';
import { openDatabase } from '../../core/sqlite.ts';
import type { Store } from '../../core/store.ts';

export type RuntimeStores = { places: Places; store: Store; journal: Journal; ledger: Ledger; flags: Flags };

const CALLER = 'runtime';

/** `clankie runtime` works outside the service. This copies its records into the ledger and the journal. */
export function importRuntimeRecords(deps: RuntimeStores): void {
  const { records } = runtimeFiles(deps.places);
  if (!existsSync(records)) return;
  deps.store.transaction(() => {
    copyReceipts(records, deps);
    announceSwitch(deps);
  });
}

function copyReceipts(records: string, { store, ledger, flags }: RuntimeStores): void {
  const source = openDatabase(records, { readOnly: true, timeout: 5000 });
  try {
    const sql = 'SELECT * FROM receipts WHERE updated_at > ? ORDER BY updated_at';
    for (const row of source.prepare(sql).all(flags.get('runtime_read_at') ?? '')) {
      const receipt = receiptSchema.parse(row);
      const { id, key, operation, delivery_state, created_at, updated_at } = receipt;
      store.run(
        `INSERT OR REPLACE INTO receipts (id, caller, key, operation, delivery_state, created_at, updated_at, fingerprint)
         VALUES (?, ?, ?, ?, ?, ?, ?, '')`,
        ...[id, CALLER, key, operation, delivery_state, created_at, updated_at],
      );
      ledger.settle(id, receipt);
      flags.set('runtime_read_at', updated_at);
    }
  } finally {
    source.close();
  }
}

function announceSwitch({ places, journal, ledger, flags }: RuntimeStores): void {
  const { active, previous, at, failed } = readPointer(places);
  if (at === Number(flags.get('runtime_told_at') ?? 0)) return;
  flags.set('runtime_told_at', String(at));
  const from = failed?.id ?? previous?.id ?? null;
  journal.append(failed ? 'runtime.rolled_back' : 'runtime.switched', { from, to: active.id, reason: failed?.reason });
  if (!failed) return;
  ledger.commit({ caller: CALLER, key: undefined, operation: 'runtime.rollback', input: {} }, () => failed);
  raiseAlert(journal, { about: 'runtime', text: `Clankie went back from ${from} to ${active.id}. ${failed.reason}` });
}
