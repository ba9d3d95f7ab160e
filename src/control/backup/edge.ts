import { existsSync, globSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { makePrivateDirectory } from '../../core/files.ts';
import type { Places } from '../../core/places.ts';
import { copyDatabase, copyTree } from './contents.ts';

const OBJECTS = 'edge-objects';
const SECRETS = ['edge-owner.json', 'edge-device.json'];

const objectsOf = (places: Places) => join(places.edge, 'workerd/objects');

/** Copies the databases of the Edge that this home hosts, even while it runs. Returns their names. */
export function copyEdge(places: Places, draft: string): string[] {
  const objects = objectsOf(places);
  return globSync('*/*.sqlite', { cwd: objects }).map((file) => {
    const name = `${OBJECTS}/${file}`;
    makePrivateDirectory(dirname(join(draft, name)));
    copyDatabase(join(objects, file), join(draft, name));
    return name;
  });
}

/**
 * Fills in only what is missing: an older Edge would admit revoked devices and reject renewed tokens. Returns whether
 * anything was kept.
 */
export function restoreEdge(places: Places, draft: string): boolean {
  const secrets = SECRETS.flatMap((name) => copyTree(join(places.secrets, name), draft, `secrets/${name}`));
  const [saved, objects] = [join(draft, OBJECTS), objectsOf(places)];
  const isHosted = existsSync(objects) && readdirSync(objects).length > 0;
  if (existsSync(saved) && !isHosted) {
    makePrivateDirectory(dirname(objects));
    rmSync(objects, { recursive: true, force: true });
    renameSync(saved, objects);
  }
  return isHosted || secrets.length > 0;
}
