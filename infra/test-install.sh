#!/usr/bin/env bash
# Installs adkeep outside the checkout, and uses it as a newcomer would. It takes what `npm pack` makes, or else the
# package given, such as git+file://$PWD.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
project=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$project"' EXIT
unset "${!ADKEEP_@}"

package=${1:-$project/$(cd "$checkout" && npm pack --silent --pack-destination "$project")}
cd "$project"
echo '{ "type": "module" }' >package.json
npm install --loglevel warn --engine-strict --prefer-offline --no-audit --no-fund "$package"
adkeep=node_modules/.bin/adkeep

$adkeep simulate . --advertisers 20 --days 40 >/dev/null
$adkeep run reports.csv actions.csv | grep 'worth a call'

$adkeep models export >model.json
cp "$checkout/examples/library.ts" .
"$checkout/node_modules/.bin/tsc" library.ts --strict --module nodenext --types node --typeRoots "$checkout/node_modules/@types"
node library.js model.json | grep 'steady wins'

mkfifo where
token=only-for-this-test
ADKEEP_TOKEN=$token ADKEEP_LOG_LEVEL=warn $adkeep serve --port 0 >where &
read -r announcement <where
get() { curl --fail --silent --show-error --header "Authorization: Bearer $token" "${announcement##* }/$1"; }
get v1/status | grep -o '"closed_through":"[^"]*"'
get "$(get '' | grep -o 'assets/[^"]*\.js')" >/dev/null
echo "It works on Node $(node --version)."
