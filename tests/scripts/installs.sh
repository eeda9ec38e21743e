#!/usr/bin/env bash
# Installs wearsift as users do, outside the checkout, and runs two studies in an awkward folder.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONDONTWRITEBYTECODE # or every process would compile each module that it imports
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
  study() {
    (cd "$folder" && "$prefix/bin/wearsift" run all --cores 8 "$@" >log 2>&1) || {
      tail -n 40 "$folder/log"
      exit 1
    }
  }
  study --config trials=2 folds=2 'keep=[1,0.1]' 'controls=[]'
  test -s "$folder/results/demo/tables/forward.csv"
  test -s "$folder/results/demo/report.html"
  # Each example on this page starts with its file's name.
  awk -v folder="$folder" '/^```/ {file = ""; fence = NR; next}
    NR == fence + 1 && /^# [a-z]+\.(py|yaml)$/ {file = folder "/" $2}
    file {print > file}' "$checkout/docs/extending.md"
  study --configfile mine.yaml
  grep -q '^rig.valves,trimming.Trimming,.*,judging.top_ten,' "$folder/results/mine/tables/forward.csv"
  echo "$kind: installed; the demo and a study of outside code finished"
done
