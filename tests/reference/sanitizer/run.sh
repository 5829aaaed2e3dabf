#!/usr/bin/env bash
# Prints where NVIDIA's compute-sanitizer finds the host's planted faults, and what it says of the
# sound kernels beside them. It needs an NVIDIA GPU, and the toolkit on the PATH.
#
# usage: run.sh KERNEL_FOLDER OUT, where the first is crates/gpu-host/tests.
set -euo pipefail
kernels=$1 out=$2
mkdir -p "$out"
nvcc "$(dirname "$0")/launch.cpp" -lcuda -o "$out/launch" &
for file in faults sound; do
    nvcc -arch=native -lineinfo -cubin "$kernels/$file.cu" -o "$out/$file.cubin" &
done
wait

names() { sed -n 's/^KERNEL(\(.*\)).*/\1/p' "$kernels/$1.cu"; }

# The tool, a name for the log, the file, and the kernels.
sanitize() {
    local tool=$1 log=$out/$2.log cubin=$out/$3.cubin padding=()
    shift 3
    [[ $tool != memcheck ]] || padding=(--padding 512)
    timeout 40 compute-sanitizer --tool "$tool" "${padding[@]}" --show-backtrace device \
        "$out/launch" "$cubin" "$@" > "$log" 2>&1 || true
}

tool_for() {
    case $1 in
        *race*) echo racecheck ;;
        *barrier) echo synccheck ;;
        *unwritten) echo initcheck ;;
        *) echo memcheck ;;
    esac
}

for name in $(names faults); do
    sanitize "$(tool_for "$name")" "$name" faults "$name" &
done
for tool in memcheck racecheck synccheck initcheck; do
    # shellcheck disable=SC2046
    sanitize $tool $tool sound $(names sound) &
done
wait

report() {
    local lines
    lines=$(grep -o '[a-z]*\.cu:[0-9]*' "$out/$1.log" | sort -u | xargs || true)
    echo "$1: $2; found: ${lines:-nothing}; $(grep -m1 -o '[A-Z]* SUMMARY.*' "$out/$1.log" || echo unfinished)"
}
for name in $(names faults); do
    report "$name" "planted on line $(grep -n "  // $name\$" "$kernels/faults.cu" | cut -d: -f1)"
done
for tool in memcheck racecheck synccheck initcheck; do report $tool "sound kernels"; done
