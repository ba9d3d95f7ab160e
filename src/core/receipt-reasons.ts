/** Each `reason` that a prompt's receipt can give, in words. */
export const RECEIPT_REASONS = {
  sending: 'it is being typed',
  working: 'the agent is working',
  earlier_prompt: 'an earlier prompt goes first',
  draft: "there is a draft in the agent's box",
  dialog: 'the agent shows a dialog',
  starting: 'the agent is still starting',
  screen_unrecognised: "Clankie does not recognise the agent's screen",
  not_in_foreground: 'the agent is not in the foreground of its pane',
  other_session: 'its agent is in a herdr session that Clankie no longer leads',
  herdr_unreachable: 'herdr cannot be reached',
  machine_unreachable: 'its machine cannot be reached',
  machine_removed: 'its machine was removed from the fleet',
  herdr_failed: 'herdr refuses to type it',
  herdr_unsupported: 'this herdr lacks a method that typing needs',
  cancelled: 'it was cancelled',
  expired: 'it waited too long',
  exited: 'the agent exited',
  pane_closed: "the agent's pane was closed",
  herdr_stopped: 'herdr stopped, and the agent with it',
  replaced: 'another agent or conversation has taken its place',
  restored: 'the store was restored from a backup, and it may have gone since',
  stranded: "it is still in the agent's box, not submitted",
  no_evidence: 'it was typed, and nothing shows that it arrived',
};

export function explainReason(reason: string | null): string {
  if (reason === null) return 'no reason was recorded';
  return (RECEIPT_REASONS as Record<string, string>)[reason] ?? reason;
}
