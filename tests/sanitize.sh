#!/bin/sh
# Usage: sanitize.sh FOLDER COMMAND...
# Runs the command, and fails if a sanitizer reports anything in any process under it, even one
# whose exit status no test looks at. The reports are kept in FOLDER/reports.
set -eu

reports=$(realpath -m "$1")/reports
shift
rm -rf "$reports"
mkdir -p "$reports"

# The exit status is one that no test expects of logpond.
options="halt_on_error=1:exitcode=86:log_path=$reports/report"
export ASAN_OPTIONS="$options" TSAN_OPTIONS="$options" UBSAN_OPTIONS="$options:print_stacktrace=1"

# Sanitizers cannot place their shadow memory on kernels that randomise many address bits.
if setarch -R true 2>/dev/null; then
    set -- setarch -R "$@"
fi

status=0
"$@" || status=$?
for report in "$reports"/*; do
    [ -e "$report" ] || continue
    cat "$report" >&2
    status=1
done
exit "$status"
