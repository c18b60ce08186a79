#!/bin/sh
# create_env.sh FILE PREFIX: installs a conda environment file, with whatever tool is at hand.
set -eu
file=$1
prefix=$(realpath -m "$2")
rm -rf "$prefix"

if command -v micromamba >/dev/null; then
  micromamba create --yes --quiet --prefix "$prefix" --file "$file"
elif tool=$(command -v mamba || command -v conda); then
  "$tool" env create --quiet --prefix "$prefix" --file "$file" </dev/null
else
  # The conda project's own library, from PyPI.
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  python3 -m venv "$scratch"
  "$scratch/bin/python" -m pip install --quiet --disable-pip-version-check 'py-rattler>=0.30,<0.31' pyyaml
  "$scratch/bin/python" "$(dirname "$0")/rattler_env.py" "$file" "$prefix"
fi
