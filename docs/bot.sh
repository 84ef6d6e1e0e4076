#!/usr/bin/env bash
# Runs one lone match: ./bot.sh NAME SETTINGS. Put your chat service in whisper and post.
set -euo pipefail
whisper() { printf 'to %s: %s\n' "$1" "$2"; }
post() { printf 'in #%s: %s\n' "$1" "$2"; }

name=$1
match() { delaycast match --dir "${CUP_DIR:-/var/lib/delaycast}" --json "$@"; }
mkdir -p "results/$name"
seen=results/$name/last-event

tickets=$(match new "$@")
if [ ! -s "$seen" ]; then
  jq -r '(.players + .casters)[] | .seat, .ticket' <<<"$tickets" |
    while read -r seat && read -r ticket; do whisper "$seat" "$ticket"; done
  echo 0 >"$seen"
fi

# This ends once the match is closed and off the air.
match events "$name" --follow --after "$(<"$seen")" |
  jq --unbuffered -r '[.number, .kind, .public, .text] | join(" ")' |
  while read -r number kind public text; do
    if [ "$kind" = created ]; then text="Watch $name with $(jq -r .watch.ticket <<<"$tickets")"; fi
    if [ "$public" = true ]; then post audience "$text"; else post referees "$text"; fi
    echo "$number" >"$seen"
  done

match show "$name" | jq -r '.archives[]' | while read -r archive; do cp "$archive" "results/$name/"; done
