import type { ExtensionAPI } from '@earendil-works/pi-coding-agent';

/** A pi extension that asks before each bash call, and tells herdr's integration that pi is blocked meanwhile. */
export default function approvals(pi: ExtensionAPI) {
  askBeforeBash(pi, (active) => pi.events.emit('herdr:blocked', { active, label: 'Run this command?' }));
}

export function askBeforeBash(pi: ExtensionAPI, onBlocked?: (active: boolean) => void) {
  pi.on('tool_call', async ({ toolName, input }, context) => {
    if (toolName !== 'bash') return undefined;
    onBlocked?.(true);
    try {
      const isApproved = await context.ui.confirm('Run this command?', `${input.command}`);
      return isApproved ? undefined : { block: true, reason: 'The owner refused this command.' };
    } finally {
      onBlocked?.(false);
    }
  });
}
