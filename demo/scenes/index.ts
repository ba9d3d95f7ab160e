import { approval } from './approval.ts';
import { everyone } from './everyone.ts';
import { handOut } from './hand-out.ts';
import { oneAgent } from './one-agent.ts';
import type { Scene } from './scene.ts';
import { threeBugs } from './three-bugs.ts';
import { whoNeedsMe } from './who-needs-me.ts';

export const scenes: Scene[] = [everyone, whoNeedsMe, oneAgent, approval, handOut, threeBugs];
