import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { getCACertificates } from 'node:tls';
import { ClankieError, messageOf } from '../../core/errors.ts';
import { makePrivateDirectory } from '../../core/files.ts';
import { limits } from '../../core/limits.ts';
import { LineSplitter } from '../../core/lines.ts';
import { takeLock } from '../../core/lock.ts';
import type { Places } from '../../core/places.ts';
import { clipStart, oneLine } from '../../core/text.ts';
import { pollUntil } from '../../core/waiting.ts';
import { runTethered } from '../../hosts/programs.ts';
import { callEdge, type EdgeAccess, parseEdgeUrl } from '../../integrations/edge/client.ts';
import type { Secrets } from '../../settings/secrets.ts';
import { bundleWorker, describeMove, prepareOwner, WORKER } from './bundle.ts';
import { ensurePackage } from './programs.ts';

// The workerd of an Edge that was just killed may still hold the port.
const TIMEOUT_MS = 2000;
// Below the ephemeral range, where another program could be given the port while the Edge is down.
const PORT_RANGE = { first: 20_000, count: 12_000 };
const DEFAULT_PORT = 4311;

type Options = { port?: number; url?: string; signal: AbortSignal; note(message: string): void };

/** Runs the Edge on workerd until the signal aborts. It keeps the port and the address that it last had. */
export async function serveEdge(
  places: Places,
  secrets: Secrets,
  { signal, note, ...asked }: Options,
  onReady: (ready: { url: string; port: number }) => void,
): Promise<void> {
  const wantedUrl = asked.url === undefined ? undefined : parseEdgeUrl(asked.url);
  const folder = join(places.edge, 'workerd');
  for (const each of [places.state, places.edge, folder, join(folder, 'objects')]) makePrivateDirectory(each);
  const lock = takeLock(join(folder, 'lock'), 2000);
  if (!lock)
    throw new ClankieError('already_running', "This home's Edge is running already.", { hint: 'Use that one.' });
  try {
    const { saved, key, keyHash } = prepareOwner(places, secrets, 'workerd');
    const port = await findFreePort(asked.port ?? saved?.port ?? DEFAULT_PORT);
    const url = wantedUrl ?? (saved && saved.url !== localUrl(saved.port) ? saved.url : localUrl(port));
    if (saved && saved.url !== url) note(describeMove(saved.url));
    const [workerd] = await Promise.all([ensurePackage('workerd', places, note), bundleWorker(folder)]);
    writeFileSync(join(folder, 'config.capnp'), renderConfig(port, { ORIGIN: url, OWNER_KEY_HASH: keyHash }));
    secrets.write('edge-owner', { host: 'workerd', url, key, port });
    if (signal.aborted) return;

    await runWorkerd(workerd, folder, { signal, note }, { url: localUrl(port), key }, () => onReady({ url, port }));
  } finally {
    lock.release();
  }
}

async function runWorkerd(workerd: string, cwd: string, options: Options, access: EdgeAccess, onReady: () => void) {
  const { signal, note } = options;
  let output = '';
  let hasEnded = false;
  const log = new LineSplitter();
  const failed = new AbortController();
  const argv = [createRequire(`${workerd}/`)('./lib/main.js').default, 'serve', 'config.capnp'];
  // workerd is killed outright, which its storage tolerates. On SIGTERM it would wait for every link to close.
  const ended = runTethered(argv, { cwd, env: {}, signal: AbortSignal.any([signal, failed.signal]) }, (text) => {
    output = clipStart(output + text, 600);
    for (const line of log.take(text)) note(line);
  }).finally(() => {
    if (log.rest) note(log.rest);
    hasEnded = true;
  });
  // Any other error comes from the Worker, and a retry would not change it.
  const keepRefusal = (error: ClankieError) => error.code !== 'edge_unreachable' && error;
  const ask = async () => hasEnded || (await callEdge(access, 'status', {}).catch(keepRefusal));
  const answer = await pollUntil(ask, { timeoutMs: limits.startSeconds * 1000, everyMs: 100 });
  if (!answer || answer instanceof ClankieError) failed.abort();
  else if (!hasEnded) onReady();
  await ended;
  if (answer instanceof ClankieError) throw answer.asRefusal();
  if (signal.aborted) return;
  const what = answer ? 'ended' : `did not answer within ${limits.startSeconds} s`;
  throw new ClankieError('program_failed', `workerd ${what}. ${oneLine(output)}`.trim());
}

const localUrl = (port?: number) => `http://127.0.0.1:${port}`;

/**
 * The Worker listens on loopback only, and a proxy adds TLS. It fetches metadata URLs that strangers choose, so it may
 * reach only public addresses. workerd checks each one after DNS and after each redirect.
 */
function renderConfig(port: number, variables: Record<string, string>): string {
  const objects = Object.entries(WORKER.objects);
  const bindings = [
    ...objects.map(([name, className]) => `(name = "${name}", durableObjectNamespace = "${className}")`),
    ...Object.entries(variables).map(([name, text]) => `(name = "${name}", text = ${JSON.stringify(text)})`),
  ];
  const namespaces = objects.map(([, name]) => `(className = "${name}", uniqueKey = "${name}", enableSql = true)`);
  // Node's list is the same on every system, and includes NODE_EXTRA_CA_CERTS.
  const authorities = getCACertificates().map((pem) => JSON.stringify(pem));
  return `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [
    (name = "edge", worker = (
      modules = [(name = "${WORKER.file}", esModule = embed "${WORKER.file}")],
      compatibilityDate = "${WORKER.compatibilityDate}",
      compatibilityFlags = ${JSON.stringify(WORKER.compatibilityFlags)},
      bindings = [${bindings.join(', ')}],
      durableObjectNamespaces = [${namespaces.join(', ')}],
      durableObjectStorage = (localDisk = "objects"),
    )),
    (name = "objects", disk = (path = "objects", writable = true)),
    (name = "internet", network = (allow = ["public"], tlsOptions = (trustedCertificates = [${authorities.join(', ')}]))),
  ],
  sockets = [(name = "http", address = "127.0.0.1:${port}", http = (), service = "edge")],
);
`;
}

/** Checks that the port is free, or picks one for 0. The Worker must know its address before it starts. */
export async function findFreePort(wanted: number): Promise<number> {
  if (wanted > 65_535) throw new ClankieError('usage', '--port takes 0 to 65535.');
  let problem = '';
  // Two Edges that start together begin at different ports.
  let next = process.pid;
  async function tryOnce() {
    const port = wanted || PORT_RANGE.first + (next++ % PORT_RANGE.count);
    const server = createServer().listen(port, '127.0.0.1');
    try {
      await once(server, 'listening');
      server.close();
      return port;
    } catch (error) {
      problem = messageOf(error);
      return undefined;
    }
  }
  const port = await pollUntil(tryOnce, { timeoutMs: TIMEOUT_MS, everyMs: 100 });
  if (port) return port;
  const hint = 'Choose another with --port.';
  throw new ClankieError('port_unavailable', `The Edge cannot listen: ${problem}.`, { hint });
}
