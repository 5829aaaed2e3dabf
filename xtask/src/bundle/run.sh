#!/usr/bin/env bash
# Checks and measures streamexec on a machine that has a GPU and no Rust.
#
# usage: run.sh [STEP...]
#   tests      the command, the CPU backend, and each vendor that has a device here
#   sanitizer  the NVIDIA tests under compute-sanitizer, with the allocator's cache off
#   model      a million random operations against the sequential model
#   photo      a photograph's blur and histogram against SciPy and NumPy, on each backend
#   examples   each example, and the conjugate gradients against SciPy
#   compilers  a Triton cubin and nvcc's fatbins against NumPy
#   neighbours a second process, cuBLAS in graphs and between dependent launches, and PyTorch through DLPack
#   ranks      two NCCL ranks on one GPU: their tests, the heat solver under torchrun, and their ratios
#   bench      the ratios beside the bare driver and cudarc, and the allocator and gpu-math beside PyTorch
#   generate   gpu-generate beside transformers, on random weights; needs 20 GB in the temporary folder
#   criterion  the same work, with criterion's statistics
#   embed      gpu-embed beside sentence-transformers; MODEL is the full path of the model's folder
# With no step, all but the last two.
set -uo pipefail
cd "$(dirname "$0")" || exit 1
export STREAMEXEC_TEST_COMMAND=$PWD/streamexec
PATH=$PATH:/usr/local/cuda/bin
failed=()

check() {
    echo "== $*"
    "$@" || failed+=("$*")
}

vendors() {
    ./streamexec devices | sed -nE 's/^ +(cuda|hip):0 .*/\1/p'
}

step_tests() {
    for program in tests/streamexec-cli.* tests/gpu-host.* tests/gpu-capi.*; do
        check "$program" --quiet
    done
    for vendor in $(vendors); do
        for program in tests/gpu-"$vendor".*; do
            check "$program" --quiet --include-ignored --skip ::skipped
        done
        check env STREAMEXEC_NO_VIRTUAL_MEMORY=1 tests/gpu-"$vendor".conformance --quiet \
            --include-ignored --skip ::skipped --skip language::
        check tests/gpu-math.math --quiet --ignored "$vendor"::
        check env STREAMEXEC_DEVICE="$vendor":0 tests/gpu-capi.c --quiet
        check env STREAMEXEC_DEVICE="$vendor":0 tests/gpu-generate.generate --quiet model::
    done
}

# Tests provoke the driver's errors, so those are not reported.
sanitized() {
    STREAMEXEC_NO_MEMORY_CACHE=1 compute-sanitizer --error-exitcode 1 --target-processes all \
        --report-api-errors no "$@" --quiet --include-ignored --skip ::skipped
}

# It leaves out the tests that fault on purpose, and those that need two streams to pass each
# other, which the sanitizer prevents. The sanitizer now and then breaks a loop in a graph, in any
# CUDA program, so the cases with loops get a process in which that spoils no other.
step_sanitizer() {
    for program in tests/gpu-cuda.{conformance,gpu}; do
        check sanitized "$program" --skip faults:: --skip trap_is --skip reader_does_not_wait \
            --skip independence:: --skip ::loop_repeats --skip ::branch_takes
    done
    check sanitized tests/gpu-cuda.conformance ::loop_repeats ::branch_takes
}

step_model() {
    for vendor in $(vendors); do
        check env GPU_CONFORMANCE_OPERATIONS=1000000 tests/gpu-"$vendor".conformance --include-ignored model::
    done
}

step_photo() {
    for device in $(vendors) host; do
        check python3 photo.py ./streamexec "$device" --source photo.cu
    done
}

step_examples() {
    for program in examples/*; do
        check "$program"
    done
    check python3 gradients.py examples/05_conjugate_gradients
}

step_neighbours() {
    check tests/gpu-ipc.processes --quiet --include-ignored --skip peer
    check tests/gpu-bench.cudarc --quiet --include-ignored
    check tests/gpu-bench.engines --quiet --include-ignored
    check tests/gpu-bench.dependent --quiet --include-ignored --test-threads 1
    check python3 dlpack.py ./libpython_extension.so torch
}

# NCCL lets two ranks share a GPU if they seem to be on different hosts.
two_ranks() {
    NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1 python3 -m torch.distributed.run --nproc-per-node 2 \
        --master-addr 127.0.0.1 --no-python bash -c 'NCCL_HOSTID=$RANK exec "$@"' rank "$@"
}

same_field() {
    local alone shared
    alone=$(STREAMEXEC_DEVICE=host examples/09_heat) && shared=$(two_ranks examples/09_heat) &&
        echo "$shared" && [ "$alone" = "$shared" ]
}

step_ranks() {
    check tests/gpu-collectives.ranks --include-ignored --skip mpi --test-threads 2
    check same_field
    check two_ranks bash -c '[ "$RANK" = 0 ] || exec >/dev/null; exec ./gpu-bench collectives'
}

step_embed() {
    check python3 embed.py gpu-embed embed_latency "${MODEL:?name the folder of the model in MODEL}"
}

step_generate() {
    local folder
    folder=$(mktemp -d) || exit 1
    check python3 generate.py ./gpu-generate ./generate_probe random "$folder"
    rm -rf "$folder"
}

step_compilers() {
    check python3 compilers.py ./streamexec
}

step_bench() {
    check ./gpu-bench
    check python3 allocator.py ./gpu-bench
    check python3 products.py ./gpu-bench torch
}

step_criterion() {
    check benches/gpu-bench.runtime --bench
}

[ $# -gt 0 ] || set -- tests sanitizer model photo examples compilers neighbours ranks bench generate
for step; do
    if ! declare -F "step_$step" >/dev/null; then
        echo "run.sh: there is no step '$step'" >&2
        exit 2
    fi
done
./streamexec devices
for step; do
    "step_$step"
done
if [ ${#failed[@]} -gt 0 ]; then
    printf 'FAILED: %s\n' "${failed[@]}"
    exit 1
fi
echo "All steps passed."
