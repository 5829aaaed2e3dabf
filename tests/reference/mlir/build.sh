#!/usr/bin/env bash
# Lowers program.mlir for NVIDIA, and links it against libstreamexec_c alone.
#
# usage: build.sh LLVM_VERSION isa|bin LIBRARY_FOLDER OUT
# It needs Debian's mlir-N-tools and llvm-N, and for `bin` a ptxas on the PATH.
set -euo pipefail
version=$1 format=$2 libraries=$3 out=$4

"mlir-opt-$version" "$(dirname "$0")/program.mlir" \
    --gpu-lower-to-nvvm-pipeline="cubin-chip=sm_90 cubin-features=+ptx80 cubin-format=$format" |
    "mlir-translate-$version" --mlir-to-llvmir |
    "llc-$version" --relocation-model=pic --filetype=obj -o "$out.o"
cc "$out.o" -L "$libraries" -lstreamexec_c -o "$out"
rm "$out.o"
