/** All that Clankie knows of one site. Its strings are CSS selectors. */
export type SiteAdapter = {
  name: string;
  host: string;
  /** The path of a conversation, with its id as the first group. */
  conversation: RegExp;
  /** What goes before an id to make such a path. */
  folder: string;
  /** The path on which a new one is started. */
  start: string;
  composer: string;
  send: string;
  /** What stands in the send button's place while the box is empty. */
  idle?: string;
  stop: string;
  /** Any other sign that a reply is being written. */
  streaming?: string;
  /** A notice that the last message or its reply failed. */
  failure?: string;
  user: string;
  assistant: string;
  /** The parts of a reply that are not the model's last word, such as its thinking. */
  aside?: string;
  /** Where the site has one, a name for a message that outlasts a reload. */
  idOf?(message: Element): string | null | undefined;
  /** Where only the messages in view are drawn, a message's place among them all. */
  placeOf?(message: Element): number;
};
