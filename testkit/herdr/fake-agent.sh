#!/bin/sh
# A very cheap agent. herdr names an agent after its script, so this is copied to a file named for the kind.
# Usage: KIND LOG [TITLE]. Each submission is appended to LOG, ended by a NUL.
# "[work N]" in a submission shows herdr's sign of a working pi for N seconds; "[crash]" then exits 1.
# "[show FILE]" draws that file in place of the box.

log=$1
esc=$(printf '\033')
paste_start="$esc[200~"
paste_end="$esc[201~"
rule=────────────────────────────────────────

# An input box like pi's, with the cursor inside it so that the terminal's echo shows a draft.
draw() {
  printf '\033[H\033[2J%s\n\n%s\n\n%s\n%s\nfake\033[4;1H' "$1" "$rule" "$rule" "$PWD"
}

strip() {
  while case $text in *"$1"*) true ;; *) false ;; esac; do text=${text%%"$1"*}${text#*"$1"}; done
}

# Without canonical mode a line may be any length.
stty -icanon -echoctl
[ -z "$2" ] || printf '\033]0;%s\007' "$2"
printf '\033[?2004h'
draw ''
: >>"$log"

text=
while IFS= read -r line; do
  text=$text$line
  case ${text##*"$paste_end"} in *"$paste_start"*)
    text="$text
"
    continue
    ;;
  esac
  strip "$paste_start"
  strip "$paste_end"
  printf '%s\000' "$text" >>"$log"
  case $text in *'[work '*)
    seconds=${text#*'[work '}
    draw 'Working...'
    sleep "${seconds%%]*}"
    ;;
  esac
  case $text in *'[crash]'*) exit 1 ;; esac
  case $text in
  *'[show '*)
    file=${text#*'[show '}
    printf '\033[H\033[2J'
    cat "${file%%]*}"
    ;;
  *) draw 'answer' ;;
  esac
  text=
done
