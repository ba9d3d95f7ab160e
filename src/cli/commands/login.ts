import { currentSettings, type LoginKind, openModels, type Provider } from '../../control/setup.ts';
import { ClankieError } from '../../core/errors.ts';
import { defineCommands } from '../command.ts';
import { headedTable } from '../output.ts';
import { choose, pipedDialogue, terminalDialogue } from '../questions.ts';
import { RESTART_COMMAND } from './settings.ts';

export const loginCommands = defineCommands({
  'login [PROVIDER] [--oauth]': {
    summary: "Store a provider's key or sign in. With no terminal, the key is read from standard input.",
    async run({ words: [named], flag, places, out }) {
      const models = await openModels(places);
      const isInteractive = process.stdin.isTTY === true;
      const offered = models.providers().flatMap(({ id, name, logins }) => (logins[0] ? { id, label: name } : []));
      const name =
        named ??
        currentSettings(places)['captain.model']?.split('/')[0] ??
        (isInteractive && (await choose('Which provider?', offered)));
      if (!name) throw new ClankieError('usage', 'Name a provider.', { hint: 'Run `clankie model list` to see them.' });
      const provider = models.requireProvider(name);
      const kind = await chooseKind(provider, flag('oauth'), isInteractive);
      await models.login(provider.id, kind, isInteractive ? terminalDialogue(out) : await pipedDialogue(out, kind));
      const done = `Logged in to ${name}.\nRun \`${RESTART_COMMAND}\` to apply it.`;
      out.result({ provider: name, kind, apply_with: RESTART_COMMAND }, () => done);
    },
  },
  'logout PROVIDER': {
    summary: "Forget a provider's stored key or login.",
    async run({ words: [name], places, out }) {
      const models = await openModels(places);
      await models.runtime.logout(models.requireProvider(name).id);
      out.result(
        { provider: name, apply_with: RESTART_COMMAND },
        () => `Logged out of ${name}.\nRun \`${RESTART_COMMAND}\` to apply it.`,
      );
    },
  },
  'model list [PROVIDER]': {
    summary: "List the providers, or one provider's models.",
    async run({ words: [provider], places, out }) {
      const models = await openModels(places);
      if (provider) {
        const names = models.list(provider).map((id) => `${provider}/${id}`);
        return out.result({ models: names }, () => names.join('\n'));
      }
      const providers = models.providers();
      const rows = providers.map(({ id, name, ready }) => [id, name, ready ? 'yes' : '']);
      out.result({ providers }, () => headedTable([['PROVIDER', 'NAME', 'CREDENTIAL'], ...rows]));
    },
  },
});

async function chooseKind({ name, logins }: Provider, wantsOauth: boolean, isInteractive: boolean): Promise<LoginKind> {
  const [first, second] = logins.filter(({ kind }) => !wantsOauth || kind === 'oauth');
  if (!first) throw new ClankieError('login_failed', `${name} has no such login.`, { hint: 'Give it a key instead.' });
  if (!second || !isInteractive) return first.kind;
  const kinds = logins.map(({ kind, label }) => ({ id: kind, label }));
  return choose('How?', kinds);
}
