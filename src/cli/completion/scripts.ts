/** Each script passes the line up to the cursor to `clankie completion for`, and falls back to file names. */
export const SCRIPTS: Record<string, string> = {
  bash: `_clankie() {
  local line=\${COMP_LINE:0:COMP_POINT} word rest
  COMPREPLY=()
  # bash begins a new word after a colon, which every ref has.
  local typed=\${line##* } kept=$2
  while IFS=$'\\t' read -r word rest; do
    COMPREPLY+=("\${word:\${#typed}-\${#kept}}")
  done < <(clankie completion for -- "$line" 2>/dev/null)
}
complete -o default -F _clankie clankie`,

  zsh: `#compdef clankie
_clankie() {
  local -a offers
  local word purpose
  clankie completion for -- "\${words[1,CURRENT-1]} $PREFIX" 2>/dev/null | while IFS=$'\\t' read -r word purpose; do
    offers+=("\${word//:/\\\\:}\${purpose:+:$purpose}")
  done
  if (( $#offers )); then _describe clankie offers; else _files; fi
}
if [[ $funcstack[1] == _clankie ]]; then _clankie; else compdef _clankie clankie; fi`,

  fish: `function __clankie
  clankie completion for -- (commandline -cp | string collect) 2>/dev/null | string match -r '.+'
  or __fish_complete_path (commandline -ct)
end
complete -c clankie -f -k -a '(__clankie)'`,
};
