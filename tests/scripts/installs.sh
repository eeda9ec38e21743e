#!/usr/bin/env bash
# Installs wearsift as users do, outside the checkout, and runs the demo in an awkward folder.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
(($#)) || set -- wheel git conda

for kind in "$@"; do
  prefix=$scratch/$kind
  pip=("$prefix/bin/python" -m pip)
  if [[ $kind == conda ]]; then
    micromamba create --quiet --yes --prefix "$prefix" --file "$checkout/envs/environment.yaml"
    "${pip[@]}" install --quiet --no-deps "$checkout"
  else
    "${PYTHON:-python3}" -m venv "$prefix"
    source=git+file://$checkout
    if [[ $kind == wheel ]]; then
      "${pip[@]}" wheel --quiet --no-deps --wheel-dir "$scratch/dist" "$checkout"
      source=$(echo "$scratch"/dist/wearsift-*.whl)
    fi
    "${pip[@]}" install --quiet --no-compile --constraint "$checkout/envs/constraints.txt" "$source"
  fi
  folder="$scratch/étude de $kind"
  mkdir "$folder"
  (cd "$folder" && "$prefix/bin/wearsift" run all --cores 8 >log 2>&1) || {
    tail -n 40 "$folder/log"
    exit 1
  }
  test -s "$folder/results/demo/report.html"
  echo "$kind: installed, and the demo finished"
done
