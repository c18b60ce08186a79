#!/bin/sh
# fuzz.sh FAST SANITIZED FOLDER SECONDS [FORMAT...]: fuzzes each format with the FAST fuzzer, from the
# checkout's files with that ending. The corpus stays in FOLDER/FORMAT/, and the SANITIZED fuzzer then
# replays it. A finding ends the run, and is written to FOLDER.
set -eu
fast=$1
sanitized=$2
folder=$3
seconds=$4
shift 4
[ $# -gt 0 ] || set -- expr formula program tmp npy ini rules txtpb binpb onnx txt air

# Each graph is saved and synced, which is slow on a disk.
export TMPDIR="${TMPDIR:-/dev/shm}"

run() {
  FUSEWELL_FUZZ=$format "$@" "$folder/$format" ${seeds:+"-seed_inputs=$seeds"} \
    -artifact_prefix="$folder/$format-" -max_len=8192 -verbosity=0 -print_funcs=0
}

for format; do
  mkdir -p "$folder/$format"
  seeds=$(git ls-files "*.$format" ':!*CMakeLists.txt' ':!*requirements.txt' | paste -sd,)
  # The dictionary holds the names of the ops and attributes that the format's code knows.
  case $format in
    onnx) sources='dialects/onnx proto/onnx' ;;
    air | txt) sources='dialects/ge proto/ge' ;;
    *) sources='graph dialects/native' ;;
  esac
  git grep -hoE '"[A-Za-z_][A-Za-z0-9_.]*"' -- $sources | sort -u >"$folder/$format.dict"

  run "$fast" -dict="$folder/$format.dict" -mutate_depth=2 -max_total_time="$seconds" -timeout=60 \
    -print_final_stats=1
  run "$sanitized" -runs=0
done
