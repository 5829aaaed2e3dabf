// Chooses the next token, in one block and with no sort.
//
// The largest of logit / temperature + Gumbel noise is a sample of the softmax. For top-p, a sample is
// rejected if the likelier tokens already hold that much probability. Only they compete in the next round.

typedef unsigned long long Candidate;

// A number that orders by score, and among equal scores puts the lower token first.
__device__ __forceinline__ Candidate candidate(float score, unsigned token) {
    const unsigned bits = __float_as_uint(score);
    return (Candidate)(bits >> 31 ? ~bits : bits | 1u << 31) << 32 | ~token;
}

// The token with the highest `score(token)`.
template <class Score> __device__ __forceinline__ unsigned best_token(Score score) {
    float top = -INFINITY;
    unsigned best = 0;
#pragma unroll 16
    for (unsigned i = threadIdx.x; i < WORDS; i += REDUCERS) {
        const float own = score(i);
        if (own > top) top = own, best = i;
    }
    const auto higher = [](Candidate a, Candidate b) { return a > b ? a : b; };
    return ~(unsigned)reduce_block<REDUCERS>(candidate(top, best), higher);
}

// `uniform` has a number in [0, 1) for each token. With a temperature of zero it is not read.
__global__ void __launch_bounds__(REDUCERS)
sample(unsigned* token, unsigned* position, const float* logits, const float* uniform, float temperature,
       float top_p) {
    let_next_kernel_start();
    wait_for_previous_kernel();
    unsigned chosen = best_token([&](unsigned i) { return logits[i]; });
    const float top = logits[chosen];
    for (float rejected = -INFINITY; temperature > 0 && rejected < top;) {
        const unsigned drawn = best_token([&](unsigned i) {
            const float noise = -logf(-logf(fmaxf(uniform[i], 1e-30f)));
            return logits[i] > rejected ? (logits[i] - top) / temperature + noise : -INFINITY;
        });
        float total = 0, likelier = 0;
        const float own = logits[drawn];
#pragma unroll 16
        for (unsigned i = threadIdx.x; i < WORDS; i += REDUCERS) {
            const float weight = __expf((logits[i] - top) / temperature);
            total += weight;
            likelier += logits[i] > own ? weight : 0;
        }
        // Logits that are not numbers end the loop too.
        const bool is_rejected = reduce_block<REDUCERS>(likelier, Sum()) >= top_p * reduce_block<REDUCERS>(total, Sum());
        if (!is_rejected) chosen = drawn;
        rejected = is_rejected && own > rejected ? own : top;
    }
    if (threadIdx.x == 0) *token = chosen, ++*position;
}
