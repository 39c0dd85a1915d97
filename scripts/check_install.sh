#!/usr/bin/env bash
# Install pebls as users do, from a wheel and from a git URL, and use it away from the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"${PYTHON:-python3}" -m venv env
pip="env/bin/python -m pip --quiet"
rm -rf "$checkout/build/lib"
$pip wheel --no-deps --wheel-dir wheels "$checkout"
$pip install wheels/pebls-*.whl

env/bin/pebls demo
env/bin/python - <<'PYTHON'
from importlib.metadata import files
from importlib.resources import files as resources

tops = {path.parts[0] for path in files("pebls") if not path.parts[0].endswith(("..", "-info"))}
assert tops == {"pebls"}, f"the wheel also installs {tops - {'pebls'}}"
assert (resources("pebls.tui") / "app.tcss").is_file(), "the stylesheet is not in the wheel"
PYTHON

$pip uninstall --yes pebls
$pip install --no-deps "git+file://$checkout"
env/bin/pebls import --example tax --db from-git.db
env/bin/pebls check
