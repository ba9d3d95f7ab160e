import { setMaxListeners } from 'node:events';
import type { Places } from '../core/places.ts';
import { sleep } from '../core/waiting.ts';
import { ConsoleChat } from './chat.ts';
import { commands, submit } from './commands/table.ts';
import { ServiceConnection } from './connection.ts';
import type { ConsoleContext } from './context.ts';
import { describeExit, watchForExit } from './exit.ts';
import { ConsoleScreen } from './screen.ts';
import { setUp } from './setup/first-run.ts';
import { warningNote } from './view/notes.ts';

const LAST_SEND_MS = 3000;

/** Runs the console until the owner leaves, and gives the exit code. The process ends soon after. */
export async function runConsole(places: Places, conversation: string): Promise<number> {
  const label = process.env.CLANKIE_CONSOLE_LABEL;
  const { ended, leave } = watchForExit();
  const life = new AbortController();
  const { signal } = life;
  // Node would print its warning about many listeners over the screen.
  setMaxListeners(0, signal);

  const connection = new ServiceConnection(places, (warning) => chat.note(warningNote(warning)));
  const chat: ConsoleChat = new ConsoleChat(connection, signal);
  const screen = new ConsoleScreen({ connection, chat, leave, label });
  const desk: ConsoleContext = { places, connection, chat, dialogs: screen.input, shownCommits: new Map(), leave };
  const { box } = screen.input;

  box.complete(commands.map(({ suggest, ...command }) => ({ ...command, suggest: suggest && (() => suggest(desk)) })));
  box.onSend = (text, how) => {
    screen.showLatest();
    submit(desk, text, how);
  };
  void chat.historyLoaded.listen(signal, (texts) => box.remember(texts));
  void chat.inputRejected.listen(signal, (text) => box.restore(text));
  void chat.changed.listen(signal, screen.redraw);
  void connection.changed.listen(signal, screen.redraw);

  chat.open(conversation);
  screen.open();
  setUp(desk).catch(chat.fail);
  void connection.follow(signal);

  const { code, crash } = await ended;
  await screen.close();
  if (connection.state === 'restarting') process.stdout.write('Finishing the restart…\n');
  await connection.finishRestart();
  if (connection.state !== 'down') await Promise.race([chat.outbox.emptied, sleep(LAST_SEND_MS, signal)]);
  life.abort();
  // A labelled console was opened by another program, which says what becomes of the service.
  const goesOn = !label && connection.fleet !== undefined;
  const farewell = describeExit({ crash, goesOn, unsent: chat.outbox.waiting, draft: box.getExpandedText() });
  // A login or a download that was walked away from must not keep the shell waiting.
  process.stdout.write(farewell, () => setTimeout(() => process.exit(code), 200).unref());
  return code;
}
