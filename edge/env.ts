import type { OAuthHelpers } from '@cloudflare/workers-oauth-provider';
import type { Device } from './device/device.ts';
import type { Hub } from './hub/hub.ts';

export type Env = {
  HUB: DurableObjectNamespace<Hub>;
  DEVICES: DurableObjectNamespace<Device>;
  /** Deployed with the code, so that nobody can claim a fresh Edge. */
  OWNER_KEY_HASH?: string;
  /** Set on workerd, where a proxy is in front and no header can be trusted. */
  ORIGIN?: string;
};

/** The provider adds its helpers for the routes that it passes on. */
export type OAuthEnv = Env & { OAUTH_PROVIDER: OAuthHelpers };

declare const VERSION: string;

/** The bundler fills this in. */
export const version = VERSION;

export const deviceAt = (env: Env, id: string) => env.DEVICES.getByName(id);
