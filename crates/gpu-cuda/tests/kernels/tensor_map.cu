#include <cuda.h>

// Copies the 8 x 16 tile at (row, column) of one tensor to the same place in another.
__global__ void copy_tile(const __grid_constant__ CUtensorMap to,
                          const __grid_constant__ CUtensorMap from, int row, int column) {
    __shared__ alignas(128) float tile[8][16];
    __shared__ uint64_t barrier;
    uint32_t at = __cvta_generic_to_shared(tile), done = __cvta_generic_to_shared(&barrier);
    asm volatile(
        "{ .reg .pred passed;\n"
        "mbarrier.init.shared::cta.b64 [%1], 1;\n"
        "fence.proxy.async;\n"
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%1], %6;\n"
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%3, {%4, %5}], [%1];\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 passed, [%1], 0;\n"
        "@!passed bra again;\n"
        "fence.proxy.async;\n"
        "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%2, {%4, %5}], [%0];\n"
        "cp.async.bulk.commit_group;\n"
        "cp.async.bulk.wait_group 0; }"
        :: "r"(at), "r"(done), "l"(&to), "l"(&from), "r"(column), "r"(row), "n"(sizeof tile)
        : "memory");
}
