import type { Grant } from '../../core/callers.ts';
import { ClankieError, codeOf, type Failure, messageOf } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import type { Secrets } from '../../settings/secrets.ts';
import type { EdgeCall, EdgeInput, EdgeOutput } from './api.ts';

// Failures to connect, after which it is certain that nothing was sent.
const UNSENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(NET|HOST)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT|TLS|SSL/;
const ONLY_READS = /^status$|\.(list|show)$/;

export type EdgeAccess = { url: string; key?: string };

export async function callEdge<N extends EdgeCall>({ url, key }: EdgeAccess, name: N, input: EdgeInput<N>) {
  const seconds = limits.edgeAnswerSeconds + (name === 'device.call' ? limits.edgeCallSeconds : 0);
  const signal = AbortSignal.timeout(seconds * 1000);
  function explain(error: Error): never {
    const cause = error.cause ?? error;
    const how = signal.aborted ? ` within ${seconds} s` : `: ${messageOf(cause) || codeOf(cause)}`;
    const message = `The Edge at ${url} did not answer${how}.`;
    if (ONLY_READS.test(name) || UNSENT.test(String(codeOf(cause))))
      throw new ClankieError('edge_unreachable', message);
    throw new ClankieError('delivery_unknown', message, { hint: 'It may have been done. Look before you try again.' });
  }
  const response = await fetch(`${url}/v1/${name}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) },
    body: JSON.stringify(input),
    redirect: 'manual',
    signal,
  }).catch(explain);
  // An answer that stops halfway is no answer, and the change may have been made.
  const reading = response.json().catch((error) => (error instanceof SyntaxError ? undefined : explain(error)));
  const body = (await reading) as { error?: Failure } | undefined;
  if (body?.error?.code) throw ClankieError.from(body.error);
  if (response.ok && body) return body as EdgeOutput<N>;
  throw new ClankieError('edge_unreachable', `${url} gave status ${response.status}, and not an Edge's answer.`);
}

export function requireOwner(secrets: Secrets): Required<EdgeAccess> {
  const owner = secrets.read('edge-owner');
  if (owner) return owner;
  throw new ClankieError('edge_missing', "This computer does not have the key of an Edge's owner.");
}

export const askEdge = async <N extends EdgeCall>(secrets: Secrets, name: N, input: EdgeInput<N>) =>
  callEdge(requireOwner(secrets), name, input);

export const callHerdrOnDevice = (
  secrets: Secrets,
  device: string,
  method: string,
  params: Record<string, unknown> = {},
  grants: Grant[] = ['read'],
) => askEdge(secrets, 'device.call', { device, method, params, grants });

/** The origin of an Edge's address. Secrets go there, so it is HTTPS unless it is on this computer. */
export function parseEdgeUrl(text: string): string {
  const url = URL.parse(text);
  const isLocal = url?.protocol === 'http:' && ['127.0.0.1', 'localhost', '[::1]'].includes(url.hostname);
  if (url && (url.protocol === 'https:' || isLocal) && [`${url.origin}/`, `${url.origin}/mcp`].includes(url.href)) {
    return url.origin;
  }
  const hint = 'Give it as https://HOST, with no path. Plain http is for this computer alone.';
  throw new ClankieError('invalid_input', "That is not an Edge's address.", { hint });
}
