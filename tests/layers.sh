#!/bin/sh
# Fails if a folder of src includes a header from a later layer, or from another folder of its own.
# Input and sink share a layer: they meet only through the spool.
set -eu
cd "$(dirname "$0")/.."

layers='base net reactor record config spool pipeline query input,sink status control,web server cli'

find src -name '*.[ch]' -exec awk -v layers="$layers" '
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
    }
    END { exit failed }
' {} +
