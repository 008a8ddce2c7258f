#!/bin/sh
# pytest.sh [OPTION...]: runs pytest, or skips the test if that is missing and this is not CI.
if [ "${CI:-}" != true ] && ! python3 -c 'import importlib.util as u; exit(not u.find_spec("pytest"))'; then
    echo "Skipped: python3 has no pytest. tools/test installs it."
    exit 77
fi
exec python3 -m pytest -q -p no:cacheprovider --capture=sys "$@"
