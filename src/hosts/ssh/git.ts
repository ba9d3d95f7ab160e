import type { Environment } from '../environment.ts';
import { sshCommand } from './command.ts';
import type { SshConnection } from './connection.ts';
import { shellWords, toBootstrapLine } from './script.ts';

const BEGIN = 'clankie-git-begins';

// Replaces ssh for Git, which would hand the path to the login shell, and mistake a profile's output for its protocol.
// The script exits at once, so that Git sees the end of the output whether or not it has closed the input.
const RELAY = `
for request; do :; done
case $request in git-receive-pack*) verb=receive-pack;; *) verb=upload-pack;; esac
exec 3<&0
{ printf 'verb=%s; %s' $verb "$CLANKIE_GIT_SCRIPT"; exec cat <&3; } 2>/dev/null |
  eval "SSH_ASKPASS_REQUIRE=never exec $CLANKIE_GIT_SSH" |
  { while read -r line; do [ "$line" = ${BEGIN} ] && exec cat; done; } &`;

/** The `url` and extra `env` with which a local `git fetch` or `git push` reaches a repository on the machine. */
export function gitRemote(connection: SshConnection, repository: string): { url: string; env: Environment } {
  const script = `PATH=${shellWords(connection.remote.path)}; echo; echo ${BEGIN}; exec git $verb ${shellWords(repository)}`;
  return {
    url: 'clankie-machine:repository',
    env: {
      GIT_SSH_VARIANT: 'simple',
      GIT_SSH_COMMAND: shellWords('/bin/sh', '-c', RELAY, 'sh'),
      CLANKIE_GIT_SSH: shellWords(...sshCommand(connection.route, 'session')),
      CLANKIE_GIT_SCRIPT: toBootstrapLine(script),
    },
  };
}
