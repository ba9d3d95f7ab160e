import type { ExtensionAPI } from '@earendil-works/pi-coding-agent';
import { askBeforeBash } from './approvals.ts';

/** The same dialog with no word to herdr, which goes on showing pi as working. */
export default function silentApprovals(pi: ExtensionAPI) {
  askBeforeBash(pi);
}
