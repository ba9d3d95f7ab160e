import type { ChatBody } from '../model.ts';

export type Call = { id: string; name: string; json: string };
export type WholeReply = { text: string; calls: Call[]; usage: { input_tokens: number; output_tokens: number } };
export type SendEvent = (type: string, data?: object) => void;

/** Translates between one provider's protocol, whose requests are `Body`, and the scripted model's. */
export type Wire<Body> = {
  toChat(body: Body): ChatBody;
  /** Without these two, every reply is streamed. */
  isStreamed?(body: Body, path: string): boolean;
  whole?(body: Body, reply: WholeReply): object;
  /** Formats an event, where the protocol does not name its events. */
  toEvent?(type: string, data?: object): string;
  startStream(body: Body, send: SendEvent): { addText(text: string): void; finish(reply: WholeReply): void };
};

export const toChatTool = (name: string) => ({ type: 'function' as const, function: { name } });
