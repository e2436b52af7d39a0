#!/usr/bin/env bash
# Builds @tensorflow/tfjs-node against conda-forge's libtensorflow, for the tests and the benchmarks, and prints the
# NODE_PATH that finds it. It needs micromamba and a C++ compiler. A second run only prints.
set -euo pipefail
folder=${ADKEEP_CACHE:-$(cd "$(dirname "$0")/.." && pwd)/.cache}/tfjs-node
package=$folder/node_modules/@tensorflow/tfjs-node

if [[ ! -f $package/lib/napi-v8/tfjs_binding.node ]]; then
  rm -rf "$folder"
  micromamba create -qy -p "$folder/conda" -c conda-forge 'libtensorflow=2.8.0=cpu*'
  npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund @tensorflow/tfjs-node@4.22.0
  # Its own install script would download the library to here.
  ln -s "$folder/conda" "$package/deps"
  node_home=$(node -p 'path.resolve(process.execPath, "../..")')
  (cd "$package" && npm exec -c "node-pre-gyp rebuild --nodedir='$node_home'")
fi >&2
echo "$folder/node_modules"
