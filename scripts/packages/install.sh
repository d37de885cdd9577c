#!/usr/bin/env bash
# Fetches one real package each of Go, Python and Node into .tools/packages, with everything that the
# test's agent will install, so that the test itself needs no network.
set -euo pipefail
cd "$(dirname "$0")/../.."
stamp=$(cksum <scripts/packages/install.sh)
dir=$PWD/.tools/packages
[[ $(cat "$dir/stamp" 2>/dev/null) == "$stamp" ]] && exit
rm -rf "$dir"
mkdir -p "$dir"
cd "$dir"

GOMODCACHE=$dir/modules GOFLAGS=-modcacherw GOWORK=off go -C / mod download github.com/dustin/go-humanize@v1.0.1 github.com/google/uuid@v1.6.0
cp -R modules/github.com/dustin/go-humanize@v1.0.1 go
chmod -R u+w go

python3 -m venv pip
pip/bin/pip download --quiet --disable-pip-version-check --dest wheels pip==24.2 pytest==8.3.3 six==1.16.0
pip/bin/pip download --quiet --disable-pip-version-check --no-deps --no-binary inflection inflection==0.5.1
mkdir python
tar xzf inflection-0.5.1.tar.gz -C python --strip-components 1

export npm_config_cache=$dir/npm npm_config_audit=false npm_config_fund=false npm_config_omit_lockfile_registry_resolved=true
npm pack --silent minimist@1.2.8 >/dev/null
mkdir node
tar xzf minimist-1.2.8.tgz -C node --strip-components 1
(
	cd node
	# Its linter and its audit are left out: they are large, and the audit needs the network.
	npm pkg delete devDependencies scripts
	npm pkg set 'scripts.test=tape "test/**/*.js"'
	npm install --silent --save-dev --save-exact tape@4.17.0
)
cp -R node rehearsal # each of the test's commands asks the registry in a way of its own
(cd rehearsal && npm ci --silent && npm install --silent --save-exact is-number@7.0.0 && npm ci --silent)
rm -rf rehearsal node/node_modules
npm config get registry >registry # the cache is keyed by it

echo "$stamp" >stamp
