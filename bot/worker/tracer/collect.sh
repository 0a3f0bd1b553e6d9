#!/bin/sh
# Prints the trace that start.sh began, in the form that suspects/trace.h describes, and removes it.
folder=$TMPDIR/bisectbot-trace
LC_ALL=C awk -F '\t' 'NF == 2 && !seen[$0]++ { if ($1 != path) print "@" $1; path = $1; print $2 }' \
    "$folder/lines" | head -c 67108864
rm -rf "$folder"
