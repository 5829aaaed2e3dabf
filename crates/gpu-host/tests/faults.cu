// Kernels with one fault each, for two blocks of 64 threads. `out` and `in` have 128 elements, of
// which all are written; `fresh` has 128 too, and only the first 100 are written. There are 256
// bytes of dynamic shared memory. A comment names the line of each fault.

#define KERNEL(name) extern "C" __global__ void name(float* out, const float* in, float* fresh)
#define INDEX int(blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(read_past_end) {
    out[INDEX] = in[INDEX + 1];  // read_past_end
}

KERNEL(write_past_end) {
    out[INDEX + 1] = in[INDEX];  // write_past_end
}

KERNEL(read_before_start) {
    out[INDEX] = in[INDEX - 1];  // read_before_start
}

KERNEL(write_far_away) {
    if (INDEX == 70) out[(long long)INDEX << 40] = 1;  // write_far_away
}

KERNEL(atomic_past_end) {
    atomicAdd(out + INDEX + 1, 1.0f);  // atomic_past_end
}

KERNEL(memset_past_end) {
    if (INDEX == 3) memset(out + 126, 0, 12);  // memset_past_end
}

__device__ float following(const float* at) {
    return at[1];  // read_in_a_callee
}

KERNEL(read_in_a_callee) {
    out[INDEX] = following(in + INDEX);
}

KERNEL(shared_past_end) {
    __shared__ float first[64], second[64], third[64];
    first[threadIdx.x] = third[threadIdx.x] = in[INDEX];
    second[threadIdx.x + 1] = 1;  // shared_past_end
    __syncthreads();
    out[INDEX] = first[63 - threadIdx.x] + second[1 + threadIdx.x / 2] + third[63 - threadIdx.x];
}

KERNEL(dynamic_shared_past_end) {
    extern __shared__ float tile[];
    tile[threadIdx.x + 1] = in[INDEX];  // dynamic_shared_past_end
    __syncthreads();
    out[INDEX] = tile[1];
}

KERNEL(misaligned_scalar) {
    if (INDEX == 5) out[0] = *(const float*)((const char*)in + 2);  // misaligned_scalar
}

KERNEL(misaligned_vector) {
    if (INDEX != 6) return;
    const float4 four = *(const float4*)(in + 1);  // misaligned_vector
    out[0] = four.x + four.y + four.z + four.w;
}

KERNEL(write_to_input) {
    if (INDEX == 66) const_cast<float*>(in)[INDEX] += 1;  // write_to_input
}

KERNEL(read_after_write_race) {
    __shared__ float tile[64];
    tile[threadIdx.x] = in[INDEX];  // earlier read_after_write_race
    if (threadIdx.x == 40) out[INDEX] = tile[2];  // read_after_write_race
}

KERNEL(write_after_read_race) {
    __shared__ float tile[64];
    tile[threadIdx.x] = in[INDEX];
    __syncthreads();
    out[INDEX] = tile[(threadIdx.x + 32) % 64];  // earlier write_after_read_race
    if (threadIdx.x == 33) tile[33] = 0;  // write_after_read_race
    __syncthreads();
    out[INDEX] += tile[33];
}

KERNEL(write_write_race) {
    __shared__ unsigned char last;
    if (threadIdx.x % 32 == 7) last = threadIdx.x;  // write_write_race
    __syncthreads();
    out[INDEX] = last;
}

KERNEL(atomic_and_plain_race) {
    __shared__ int count;
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    atomicAdd(&count, 1);  // earlier atomic_and_plain_race
    if (threadIdx.x == 63) out[INDEX] = count;  // atomic_and_plain_race
}

KERNEL(race_beyond_a_warp_barrier) {
    __shared__ float tile[64];
    tile[threadIdx.x] = in[INDEX];  // earlier race_beyond_a_warp_barrier
    __syncwarp();
    if (threadIdx.x == 32) out[INDEX] = tile[31];  // race_beyond_a_warp_barrier
}

KERNEL(race_beyond_a_mask) {
    __shared__ float tile[64];
    tile[threadIdx.x] = in[INDEX];  // earlier race_beyond_a_mask
    __syncwarp(threadIdx.x % 32 < 16 ? 0xffff : 0xffff0000);
    if (threadIdx.x == 16) out[INDEX] = tile[15];  // race_beyond_a_mask
}

KERNEL(divergent_barrier) {
    if (threadIdx.x < 16) {
        out[INDEX] = 1;
        __syncthreads();  // earlier divergent_barrier
        out[INDEX] += in[0];
    } else {
        __syncthreads();  // divergent_barrier
        fresh[INDEX] = 2;
    }
}

KERNEL(read_unwritten) {
    out[INDEX] = fresh[INDEX];  // read_unwritten
}

KERNEL(accumulate_into_unwritten) {
    if (INDEX == 9) atomicAdd(fresh + 100, 1.0f);  // accumulate_into_unwritten
}

KERNEL(unsigned_index_below_zero) {
    __shared__ float tile[64];
    tile[threadIdx.x] = in[INDEX];
    __syncthreads();
    out[INDEX] = tile[threadIdx.x - 1];  // unsigned_index_below_zero
}

static __device__ float before[4], weights[4], after[4];

KERNEL(variable_past_end) {
    if (INDEX != 4) return;
    before[0] = after[0] = 1;
    weights[int(4 * in[0])] = 1;  // variable_past_end
}

KERNEL(division_by_zero) {
    out[INDEX] = 100 / (INDEX - 8);  // division_by_zero
}
