#!/bin/sh
# Usage: with-node.sh NODE SCRIPT [ARGUMENT...]
# Runs SCRIPT on NODE or, once an upgrade has removed that, on another Node. Units, plugins and MCP clients' settings
# name a copy of this file for as long as they last, so its arguments must keep their meaning.
node=$1 script=$2
shift 2
[ -x "$node" ] && [ -f "$script" ] && exec "$node" "$script" "$@"

newline='
'
data=${XDG_DATA_HOME:-$HOME/.local/share}
# A version manager keeps its Nodes side by side, as VERSION/bin/node.
versions=${node%/*/bin/node}
[ "$versions" != "$node" ] && [ -n "$versions" ] || versions=/nonexistent
candidates=$(
  printf '%s\n' "$node" "$versions"/*[0-9]*/bin/node
  (set -f; IFS=:; for folder in $PATH; do case $folder in (/*) printf '%s\n' "$folder/node" ;; esac; done)
  printf '%s\n' /opt/homebrew/bin/node /usr/local/bin/node /home/linuxbrew/.linuxbrew/bin/node \
    /opt/homebrew/opt/node@*/bin/node /usr/local/opt/node@*/bin/node "$HOME"/.nix-profile/bin/node \
    "$HOME"/.nvm/versions/node/*/bin/node "$HOME"/.asdf/installs/nodejs/*/bin/node "$HOME"/.nodenv/versions/*/bin/node \
    "$HOME"/.volta/tools/image/node/*/bin/node "$data"/mise/installs/node/*/bin/node \
    "$data"/fnm/node-versions/*/installation/bin/node \
    "$HOME/Library/Application Support"/fnm/node-versions/*/installation/bin/node /usr/bin/node
)

# An old Node is the last resort: Clankie's launcher runs on one, and fetches a newer.
set -f
IFS=$newline
for test in 'const [a, b] = process.versions.node.split("."); process.exit(a * 1000 + +b < 22019 ? 1 : 0)' 0; do
  for each in $candidates; do
    [ -x "$each" ] || continue
    run=$script
    # A version manager removes a Node's global packages with it. Clankie may have been installed again beside this one.
    case $script in */bin/clankie.cjs) [ -f "$script" ] || run=${each%/node}/clankie ;; esac
    [ -f "$run" ] && "$each" -e "$test" </dev/null >/dev/null 2>&1 && exec "$each" "$run" "$@"
  done
done

if [ -f "$script" ]; then
  echo "Clankie cannot start: $node is gone, and no other Node was found. Install Node 22.19 or later." >&2
else
  echo "Clankie cannot start: $script is gone. Install Clankie again, and repeat the command that set this up." >&2
fi
exit 127
