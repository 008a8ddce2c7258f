#!/usr/bin/env bash
# needs.sh EQUIGRAD SPEC COMMAND...: runs the command if that device opens.
# Otherwise the test is skipped (77). If CI is true, nothing is skipped, so a missing device fails
# the tests that use it.
set -eu
if [ "${CI:-}" != true ] &&
    ! missing=$("$1" check --backends "$2" --ops add_const --stride 4294967295 2>&1) &&
    grep -q device_open <<<"$missing"; then
    echo "$missing"
    exit 77
fi
shift 2
exec "$@"
