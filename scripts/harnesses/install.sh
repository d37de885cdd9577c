#!/bin/sh
# Installs the harnesses that furrow is tested against into .tools/harnesses, with every
# executable in .tools/harnesses/bin. It needs Linux, npm, and Python 3.12 or later or else
# micromamba to fetch one. It starts no harness.
# With OLDEST=1 it installs the oldest versions that furrow accepts, into .tools/harnesses-oldest.
# What is already there at its pinned version is left alone.
set -eu

case $(uname -m) in
x86_64) cpu=x64 ;;
*) cpu=arm64 ;;
esac

from_npm="
node-linux-$cpu@22.23.3
@anthropic-ai/claude-code@2.1.358
@openai/codex@0.177.3
@google/gemini-cli@0.72.0
opencode-ai@1.19.5
@earendil-works/pi-coding-agent@1.10.0"
from_pypi="deepagents-code==0.1.88"
if [ -n "${OLDEST:-}" ]; then
	from_npm="
node-linux-$cpu@22.23.3
@anthropic-ai/claude-code@2.1.159
@openai/codex@0.131.0
@google/gemini-cli@0.39.1
opencode-ai@1.17.18
@mariozechner/pi-coding-agent@0.73.1"
	from_pypi="deepagents-code==0.1.64"
fi

root=$(cd "$(dirname "$0")/../.." && pwd)
tools=$root/.tools/harnesses${OLDEST:+-oldest}
mkdir -p "$tools/bin"

# current DIR PINS: whether an install of PINS into DIR ran to its end. A virtual environment
# cannot be moved, so the place counts too.
current() { [ "$(cat "$1/pins" 2>/dev/null)" = "$1 $2" ]; }
finished() { printf '%s %s' "$1" "$2" >"$1/pins"; }

find_python() {
	for python in python3 python3.14 python3.13 python3.12 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.*/bin/python3; do
		if "$python" -c 'import sys, venv, ensurepip; sys.exit(sys.version_info < (3, 12))' 2>/dev/null; then
			return
		fi
	done
	if ! command -v micromamba >/dev/null; then
		echo "deepagents-code needs Python 3.12 or later with venv; install that or micromamba, and try again" >&2
		exit 1
	fi
	rm -rf "$tools/cpython"
	micromamba create --yes --quiet --prefix "$tools/cpython" --channel conda-forge python=3.12
	python=$tools/cpython/bin/python3
}

if ! current "$tools/npm" "$from_npm"; then
	rm -rf "$tools/npm"
	mkdir "$tools/npm"
	# Install scripts stay off, because some of them start the harness, here with the real HOME.
	# shellcheck disable=SC2086 # one word for each package
	npm install --prefix "$tools/npm" --ignore-scripts --save-exact --no-audit --no-fund --loglevel error $from_npm
	finished "$tools/npm" "$from_npm"
fi
link() { ln -sf "../$1" "$tools/bin/"; }
for name in node codex gemini pi; do
	link "npm/node_modules/.bin/$name"
done
link "npm/node_modules/@anthropic-ai/claude-code-linux-$cpu/claude"
link "npm/node_modules/opencode-linux-$cpu/bin/opencode"

if ! current "$tools/python" "$from_pypi"; then
	find_python
	rm -rf "$tools/python"
	"$python" -m venv "$tools/python"
	"$tools/python/bin/pip" install --quiet --disable-pip-version-check "$from_pypi"
	finished "$tools/python" "$from_pypi"
fi
link python/bin/dcode

# The tests run with no network.
cd "$root" && go mod download
