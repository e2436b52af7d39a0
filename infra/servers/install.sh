#!/usr/bin/env bash
# Fetches what the cluster tests and the Kafka benchmark run against: Apache Kafka, Redis, ZooKeeper, Python's Kafka
# client and promtool. It also builds the launcher of ClickHouse. Downloads go to .cache, or to ADKEEP_CACHE.
# A second run does nothing.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cache=${ADKEEP_CACHE:-$here/../../.cache}

missing=()
command -v java >/dev/null || missing+=(default-jre-headless)
command -v mvn >/dev/null || missing+=(maven)
command -v cc >/dev/null || missing+=(gcc libc6-dev)
command -v curl >/dev/null || missing+=(curl)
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
fetch_jars() {
  cmp -s "$1" "$2/pom.xml" && return
  rm -rf "$2"
  mvn -q -B -f "$1" org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies -DoutputDirectory="$2"
  cp "$1" "$2/"
}
fetch_jars "$here/pom.xml" "$cache/kafka"
fetch_jars "$here/zookeeper/pom.xml" "$cache/zookeeper"
if ! cmp -s "$here/clickhouse-local.c" "$cache/clickhouse-local.c"; then
  cc -o "$cache/clickhouse-local" "$here/clickhouse-local.c" -ldl
  cp "$here/clickhouse-local.c" "$cache/"
fi
if ! cmp -s "$here/requirements.txt" "$cache/kafka-python/requirements.txt"; then
  python3 -m venv --clear "$cache/kafka-python"
  "$cache/kafka-python/bin/pip" install -q --disable-pip-version-check -r "$here/requirements.txt"
  cp "$here/requirements.txt" "$cache/kafka-python/"
fi
if ! cmp -s "$here/api-clients.txt" "$cache/api-python/api-clients.txt"; then
  python3 -m venv --clear "$cache/api-python"
  "$cache/api-python/bin/pip" install -q --disable-pip-version-check -r "$here/api-clients.txt"
  cp "$here/api-clients.txt" "$cache/api-python/"
fi
