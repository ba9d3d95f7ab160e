import * as z from 'zod';
import { limits } from '../../core/limits.ts';

const STATES = ['idle', 'working', 'blocked', 'done', 'unknown'] as const;
const LONGEST_WAIT_MS = limits.execSeconds * 1000;
const USUAL_WAIT_MS = limits.mcpWaitSeconds * 1000;

const waitMs = z.int().min(1).max(LONGEST_WAIT_MS).default(USUAL_WAIT_MS);

export const toolInputs = {
  methods: z.strictObject({ query: z.string().default('') }),
  inspect: z.strictObject({}),
  skill: z.strictObject({
    refresh: z.boolean().default(false),
    include_native_reference: z.boolean().default(true),
  }),
  call: z.strictObject({ method: z.string().min(1), params: z.string().optional().describe('JSON object') }),
  since: z.strictObject({ cursor: z.int().min(0).default(0), workspace: z.string().optional() }),
  prompt: z.strictObject({
    target: z.string().describe('Name, pane id or ref'),
    text: z.string(),
    wait: z.strictObject({ until: z.array(z.enum(STATES)).optional(), timeout_ms: waitMs }).optional(),
  }),
};

export type ToolInput<Name extends keyof typeof toolInputs> = z.output<(typeof toolInputs)[Name]>;
