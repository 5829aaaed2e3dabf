typedef unsigned long long u64;

__global__ void scalars(double* out, bool a, signed char b, double c, short d, float e, unsigned char f,
                        long long g, unsigned short h, int i, size_t j, unsigned k) {
    out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e, out[5] = f;
    out[6] = g, out[7] = h, out[8] = i, out[9] = j, out[10] = k;
}

struct alignas(16) Pair {
    u64 x, y;
};

struct Odd {
    unsigned char bytes[3];
};

__global__ void padded(unsigned char a, Pair b, unsigned c, Odd d, u64* out) {
    out[0] = a, out[1] = b.x, out[2] = b.y, out[3] = c, out[4] = d.bytes[0], out[5] = d.bytes[2];
}

struct Block {
    unsigned words[512];
};

__global__ void block(unsigned* out, Block block) {
    for (int i = 0; i < 512; i++) out[i] = block.words[i];
}

__global__ void optional(int* out, const int* in) { *out = in ? *in : -1; }

struct Pointers {
    int* to;
    const int* from;
};

__global__ void indirect(Pointers pointers) { *pointers.to = *pointers.from + 1; }

#define EIGHT(p) const int *p##0, const int *p##1, const int *p##2, const int *p##3, \
                 const int *p##4, const int *p##5, const int *p##6, const int *p##7
#define TAKE(p) *out++ = *p##0, *out++ = *p##1, *out++ = *p##2, *out++ = *p##3, \
                *out++ = *p##4, *out++ = *p##5, *out++ = *p##6, *out++ = *p##7

__global__ void forty(int* out, EIGHT(a), EIGHT(b), EIGHT(c), EIGHT(d), EIGHT(e)) {
    TAKE(a), TAKE(b), TAKE(c), TAKE(d), TAKE(e);
}
