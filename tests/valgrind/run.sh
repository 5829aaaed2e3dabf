#!/usr/bin/env bash
# Runs a test program, and the copies of itself that it starts, under valgrind. A bad access or a
# lost block fails it.
#
# usage: run.sh PROGRAM [ARGUMENT]..., or as cargo's runner.

# Kernel threads' stacks are 640 KiB apart, and a smaller step would be taken for a frame.
exec valgrind --quiet --error-exitcode=9 --max-stackframe=500000 --fair-sched=yes \
    --leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite \
    --num-callers=100 --keep-debuginfo=yes --suppressions="$(realpath "$(dirname "$0")")/intended.supp" \
    --trace-children=yes --trace-children-skip='*++,*/cc' "$@"
