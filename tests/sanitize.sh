#!/bin/sh
# Usage: sanitize.sh FOLDER COMMAND...
# Runs the command so that a sanitizer's finding ends the process that it is in. A report in
# FOLDER/reports fails the run even if no test looks at that process's exit status. gcc's undefined
# behaviour sanitizer reports on standard error instead.
set -eu

reports=$(realpath -m "$1")/reports
shift
rm -rf "$reports"
mkdir -p "$reports"

# The exit status is one that no test expects of logpond.
options="halt_on_error=1:exitcode=86:log_path=$reports/report"
suppressions=$(realpath "$(dirname "$0")")/tsan.supp
export ASAN_OPTIONS="$options" UBSAN_OPTIONS="$options:print_stacktrace=1"
export TSAN_OPTIONS="$options:suppressions=$suppressions"

# Sanitizers cannot place their shadow memory on kernels that randomise many address bits.
if setarch -R true 2>/dev/null; then
    set -- setarch -R "$@"
fi

status=0
"$@" || status=$?
for report in "$reports"/*; do
    # A process that a test kills during its leak check leaves an empty report, or only this line.
    grep -sqv 'Unable to get registers from thread' "$report" || continue
    cat "$report" >&2
    status=1
done
exit "$status"
