#!/bin/sh
# fuzz.sh FUZZER FOLDER SECONDS [FORMAT...]: fuzzes each format, from the checkout's files with that
# ending. The corpus stays in FOLDER/FORMAT/. A finding ends the run, and is written to FOLDER.
set -eu
fuzzer=$1
folder=$2
seconds=$3
shift 3
[ $# -gt 0 ] || set -- expr formula program tmp npy ini rules txtpb binpb onnx txt air

for format; do
  mkdir -p "$folder/$format"
  seeds=$(git ls-files "*.$format" | paste -sd,)
  FUSEWELL_FUZZ=$format "$fuzzer" "$folder/$format" ${seeds:+"-seed_inputs=$seeds"} \
    -artifact_prefix="$folder/$format-" -max_total_time="$seconds" -max_len=8192 -timeout=60 \
    -verbosity=0 -print_funcs=0 -print_final_stats=1
done
