#!/bin/sh
# Usage: run.sh BUILD SECONDS TARGET...
# Fuzzes each target in turn. Its corpus, log and failing inputs stay in BUILD/TARGET.
# A seed is one line of TARGET.seeds, with printf's escapes: \n, \\, and octal such as \0377.
set -eu
sources=$(dirname "$0")
build=$1
seconds=$2
shift 2

plant_seeds() {
    count=0
    while IFS= read -r seed; do
        count=$((count + 1))
        printf %b "$seed" >"$1/seed-$count"
    done
}

# One input frees little, and a small quarantine stays in the processor's cache.
export ASAN_OPTIONS="quarantine_size_mb=4:${ASAN_OPTIONS-}"
export UBSAN_OPTIONS="print_stacktrace=1:${UBSAN_OPTIONS-}"

status=0
for target; do
    work=$build/$target
    program=$build/tests/fuzz/${target}_fuzz
    mkdir -p "$work/corpus"
    plant_seeds "$work/corpus" <"$sources/$target.seeds"
    if "$program" -max_total_time="$seconds" -max_len=4096 -timeout=10 -malloc_limit_mb=64 \
        -len_control=0 -print_funcs=0 -artifact_prefix="$work/" \
        -dict="$sources/dictionary" "$work/corpus" >"$work/log" 2>&1; then
        echo "$target: $(tail -n 1 "$work/log")"
    else
        tail -n 60 "$work/log"
        echo "$target: FAILED; see $work/log, and repeat it with: $program SAVED-INPUT"
        status=1
    fi
done
exit $status
