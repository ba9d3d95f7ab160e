import { ClankieError } from '../../../core/errors.ts';
import type { ResolvedPath } from '../roots/path-policy.ts';
import { notFound } from './open.ts';
import { takeSnapshot } from './snapshot.ts';

// The formats that models accept, by their first bytes in hex.
const SIGNATURES = {
  'image/png': /^89504e470d0a1a0a/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^474946383[79]61/,
  'image/webp': /^52494646.{8}57454250/,
};

export function readImage(target: ResolvedPath, mostBytes: number) {
  const bytes = takeSnapshot(target, mostBytes)?.bytes;
  if (!bytes) throw notFound(target);
  const [mime_type] = Object.entries(SIGNATURES).find(([, start]) => start.test(bytes.toString('hex', 0, 12))) ?? [];
  if (!mime_type) throw new ClankieError('unsupported_file', `${target.path} is not a PNG, JPEG, GIF or WebP image.`);
  return { data: bytes.toString('base64'), mime_type, bytes: bytes.length };
}
