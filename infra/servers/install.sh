#!/usr/bin/env bash
# Fetches what the cluster tests and the Kafka benchmark run against: Apache Kafka, Redis, Python's Kafka client and promtool.
# Downloads go to .cache, or to ADKEEP_CACHE. A second run does nothing.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cache=${ADKEEP_CACHE:-$here/../../.cache}

missing=()
command -v java >/dev/null || missing+=(default-jre-headless)
command -v mvn >/dev/null || missing+=(maven)
command -v redis-server >/dev/null || missing+=(redis-server)
command -v promtool >/dev/null || missing+=(prometheus)
python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
if ((${#missing[@]})); then
  if ! command -v apt-get >/dev/null; then
    echo "Install these first: ${missing[*]}" >&2
    exit 1
  fi
  as_root=$([[ $EUID == 0 ]] || echo sudo)
  $as_root apt-get update -qq
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
fi

# Each folder ends with a copy of the list that it was made from, so a changed list or a broken run starts it again.
if ! cmp -s "$here/pom.xml" "$cache/kafka/pom.xml"; then
  rm -rf "$cache/kafka"
  mvn -q -B -f "$here/pom.xml" org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
    -DoutputDirectory="$cache/kafka"
  cp "$here/pom.xml" "$cache/kafka/"
fi
if ! cmp -s "$here/requirements.txt" "$cache/kafka-python/requirements.txt"; then
  python3 -m venv --clear "$cache/kafka-python"
  "$cache/kafka-python/bin/pip" install -q --disable-pip-version-check -r "$here/requirements.txt"
  cp "$here/requirements.txt" "$cache/kafka-python/"
fi
