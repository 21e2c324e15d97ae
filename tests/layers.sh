#!/bin/sh
# Fails if a folder of src includes a header from a later layer, or from another folder of its own.
# Input and sink share a layer: they meet only through the spool.
# Also fails if code outside src/sink includes a header from the folder of a type of sink.
set -eu
cd "$(dirname "$0")/.."

layers='base library reactor net record logfile config spool pipeline query alert input,sink import,status control,web server cli'
types=$(grep -l '^const struct sink_type ' src/sink/*/*.c | cut -d/ -f3 | tr '\n' ' ')
# `logpond send` is a syslog client, and shares that code with the syslog sink.
exceptions='src/cli/send_command.c:syslog src/cli/shipper.c:syslog'

find src -name '*.[ch]' -exec awk -v layers="$layers" -v types="$types" -v exceptions="$exceptions" '
    function is_among(word, words) {
        return index(" " words " ", " " word " ") > 0
    }
    function complain(text) {
        print FILENAME ":" FNR ": " text
        failed = 1
    }
    BEGIN {
        for (i = split(layers, layer, " "); i > 0; i--)
            for (j = split(layer[i], folders, ","); j > 0; j--)
                rank[folders[j]] = i
    }
    FNR == 1 {
        split(FILENAME, path, "/")
        own = path[2]
        if (!(own in rank))
            complain(own " is in no layer; add it to tests/layers.sh")
    }
    match($0, /^[ \t]*#[ \t]*include[ \t]*["<]/) && own in rank {
        split(substr($0, RLENGTH + 1), path, "/")
        used = path[1]
        if (used == "..")
            complain("a relative include hides its layer; give the path from src")
        else if (used in rank && used != own && rank[used] >= rank[own])
            complain(own " may not include " used "; move what they share to an earlier layer")
        else if (used == "sink" && own != "sink" && is_among(path[2], types) &&
                 !is_among(FILENAME ":" path[2], exceptions))
            complain(own " may not include sink/" path[2] "; go through sink.h or query/source.h")
    }
    END { exit failed }
' {} +
