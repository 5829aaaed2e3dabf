// The switch from one of a block's threads to the next. src/run/platform has its counterpart, and
// nothing else in the scheduler's headers depends on the processor.
//
// It is inlined in the kernel and lists nearly every register as clobbered, so the compiler saves
// only the values that are live. It neither calls nor returns. The compiler may address the frame
// through a register and then ignore that it is clobbered, so those registers are pushed.
#pragma once

namespace __se {
// Suspends `self` and resumes `self->next`. The one who resumes a fiber passes it its own address.
__SE_ALWAYS Fiber* switch_to_next(Fiber* self) {
#if defined(__x86_64__)
    // Kernels are compiled with no red zone.
    __asm__ volatile(
#ifdef __clang__
        "pushq %%rbx\n\t"
#endif
        "pushq %%rbp\n\t"
        "leaq 1f(%%rip), %%rax\n\t"
        "movq %%rsp, (%0)\n\t"
        "movq %%rax, 8(%0)\n\t"
        "movq 16(%0), %0\n\t"
        "movq (%0), %%rsp\n\t"
        "jmpq *8(%0)\n\t"
        ".p2align 4\n"
        "1:\n\t"
        "popq %%rbp"
#ifdef __clang__
        "\n\tpopq %%rbx"
#endif
        : "+D"(self)
        :
        : "rax", "rbx", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
          "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",
          "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
#ifdef __AVX512F__
          "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25",
          "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5",
          "k6", "k7",
#endif
          "st", "st(1)", "st(2)", "st(3)", "st(4)", "st(5)", "st(6)", "st(7)", "cc", "memory");
    return self;
#elif defined(__aarch64__)
    // No constraint names x0, and GCC would drop a store to a register variable that it takes to hold
    // the value still, though finding a thread-local has overwritten it. x20 is left for the operand.
    __asm__ volatile(
        "mov x0, %0\n\t"
        "stp x19, x29, [sp, #-32]!\n\t"
        "str x20, [sp, #16]\n\t"
        "mov x1, sp\n\t"
        "adr x2, 1f\n\t"
        "stp x1, x2, [x0]\n\t"
        "ldr x0, [x0, #16]\n\t"
        "ldp x1, x2, [x0]\n\t"
        "mov sp, x1\n\t"
        "br x2\n"
        "1: hint #36\n\t"  // `bti j`
        "ldr x20, [sp, #16]\n\t"
        "ldp x19, x29, [sp], #32\n\t"
        "mov %0, x0"
        : "+r"(self)
        :
        : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13",
          "x14", "x15", "x16", "x17", "x18", "x21", "x22", "x23", "x24", "x25", "x26", "x27",
          "x28", "x30", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11",
          "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24",
          "v25", "v26", "v27", "v28", "v29", "v30", "v31", "cc", "memory");
    return self;
#endif
}

// A store that the compiler neither moves nor drops.
__SE_ALWAYS void store_opaquely(Fiber** at, Fiber* value) {
#if defined(__x86_64__)
    __asm__ volatile("movq %1, %0" : "=m"(*at) : "r"(value) : "memory");
#elif defined(__aarch64__)
    __asm__ volatile("str %1, %0" : "=Q"(*at) : "r"(value) : "memory");
#endif
}
}
