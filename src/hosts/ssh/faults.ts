import { ClankieError } from '../../core/errors.ts';
import { oneLine, shellQuote } from '../../core/text.ts';

export const FAULT_KINDS = [
  'no_route',
  'key_refused',
  'host_key_changed',
  'host_key_unknown',
  'no_herdr',
  'no_session',
  'no_forwarding',
  'connection_lost',
  'ssh_failed',
] as const;

export type FaultKind = (typeof FAULT_KINDS)[number];

/** Why a machine cannot be used, and the next thing to do. */
export type MachineFault = { kind: FaultKind; message: string; hint: string };

/** `sent` says whether the machine may have got the call. */
export const unreachableError = ({ kind, message, hint }: MachineFault, sent: boolean): ClankieError =>
  new ClankieError('machine_unreachable', message, { hint, fault: kind, sent });

export function toFault(error: unknown): MachineFault {
  const { message, hint = 'Run `clankie logs`.', details } = error as Partial<ClankieError>;
  return { kind: (details?.fault as FaultKind) ?? 'ssh_failed', message: message ?? String(error), hint };
}

/** `why` is given if Clankie closed the connection. */
export const connectionLostFault = (target: string, why?: string): MachineFault => ({
  kind: 'connection_lost',
  message: `The connection to ${target} was ${why ? `dropped: ${why}` : 'lost'}.`,
  hint: 'Clankie connects again by itself. If it does not, run `clankie doctor`.',
});

export const noRouteFault = (target: string, why: string): MachineFault => ({
  kind: 'no_route',
  message: `There is no route to ${target}: ${why}`,
  hint: 'Check that the machine is on, on the network, and running sshd.',
});

// A banner comes on the same stream and may say anything, so each pattern is one of ssh's own whole lines.
const CHANGED = /^(@ +WARNING: (REMOTE HOST IDENTIFICATION HAS CHANGED|REVOKED HOST KEY)|Host key for .* has changed)/m;
const UNKNOWN = /^Host key verification failed\./m;
const REFUSED = /^(\S+: )?Permission denied \([\w,@.-]*\)\.|^Received disconnect .*Too many authentication failures/m;
const NO_ROUTE =
  /^(ssh: (connect to host|Could not resolve)|Connection timed out|(kex|ssh)_exchange_identification|channel \d+: open failed|Connection (closed|reset) by).*/m;

/** Reads why a login failed from what ssh printed. */
export function explainLoginFailure(target: string, stderr: string): MachineFault {
  const login = `\`ssh ${shellQuote(target)}\``;
  if (CHANGED.test(stderr)) {
    return {
      kind: 'host_key_changed',
      message: `The host key of ${target} has changed. It may be another computer.`,
      hint: `Find out why. If the new key is right, run ${login}, which says how to replace the old one.`,
    };
  }
  if (UNKNOWN.test(stderr)) {
    return {
      kind: 'host_key_unknown',
      message: `The host key of ${target} is not known yet.`,
      hint: `Run ${login} once, and check the fingerprint that it shows.`,
    };
  }
  if (REFUSED.test(stderr)) {
    return {
      kind: 'key_refused',
      message: `${target} refused your key.`,
      hint: `Make ${login} work with no question: \`ssh-copy-id\` puts a key there, and \`ssh-add\` unlocks one.`,
    };
  }
  const route = NO_ROUTE.exec(stderr)?.[0];
  if (route) return noRouteFault(target, oneLine(route.replace(/^ssh: /, ''), 200));
  const last = oneLine(stderr.trim().split('\n').slice(-2).join(' '), 300);
  return {
    kind: 'ssh_failed',
    message: `ssh could not start a shell on ${target}${last ? `: ${last}` : '.'}`,
    hint: `Make \`ssh ${shellQuote(target)} true\` work.`,
  };
}
