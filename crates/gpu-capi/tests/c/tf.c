/* Calls the library as code from TensorFlow's kernel generator does. */
#include "check.h"

static void* blob;

static streamexec_context* create(void) {
    streamexec_context* ctx;
    CHECK(streamexec_context_create(NULL, &ctx) == STREAMEXEC_OK);
    return ctx;
}

static void launches_and_loads_the_blob_once(void) {
    streamexec_context* ctx = create();
    int host[64] = {[63] = 1}, value = 2;
    void* x = _mlir_ciface_tf_alloc(ctx, 64, sizeof(int), -1, 0, NULL);
    void* params[] = {&x, &value};
    CHECK(streamexec_context_copy(ctx, x, host, sizeof host) == STREAMEXEC_OK);
    for (int i = 0; i < 100; i++) {
        _mlir_ciface_tf_launch_kernel(ctx, blob, "add", 2, 1, 1, 32, 1, 1, params);
        _mlir_ciface_tf_launch_kernel(ctx, blob, "count", 1, 1, 1, 1, 1, 1, params);
    }
    _mlir_ciface_tf_launch_kernel(ctx, blob, "add", 0, 1, 1, 32, 1, 1, params);
    CHECK(streamexec_context_copy(ctx, host, x, sizeof host) == STREAMEXEC_OK);
    CHECK(host[0] == 100 && host[1] == 200 && host[63] == 201);
    puts(streamexec_context_describe(ctx));

    _mlir_ciface_tf_dealloc(ctx, x);
    _mlir_ciface_tf_dealloc(ctx, NULL);
    CHECK(_mlir_ciface_tf_alloc(ctx, 0, 4, -1, 0, NULL) != NULL);
    const char* message = "";
    CHECK(streamexec_context_synchronize(ctx) == STREAMEXEC_OK);
    CHECK(streamexec_context_error(ctx, &message) == STREAMEXEC_OK && message == NULL);
    streamexec_context_destroy(ctx);
}

/* The call fails, its error is the one that stays, and nothing more is done. */
#define FAILS(code, words, call)                                                            \
    do {                                                                                    \
        streamexec_context* ctx = create();                                                 \
        void* x = _mlir_ciface_tf_alloc(ctx, 1, 4, -1, 0, NULL);                            \
        void* params[] = {&x, &x};                                                          \
        const char* message;                                                                \
        call;                                                                               \
        _mlir_ciface_tf_report_error(ctx, 1, "a later error");                              \
        CHECK(!_mlir_ciface_tf_alloc(ctx, 1, 4, -1, 0, NULL) && params[0]);                 \
        CHECK(streamexec_context_synchronize(ctx) == code);                                 \
        CHECK(streamexec_context_error(ctx, &message) == code && strstr(message, words));   \
        streamexec_context_destroy(ctx);                                                    \
    } while (0)

#define LAUNCH(blob, name, blocks, threads, params) \
    _mlir_ciface_tf_launch_kernel(ctx, blob, name, blocks, 1, 1, threads, 1, 1, params)

static void reports_failures(void) {
    const int invalid = STREAMEXEC_INVALID_ARGUMENT;
    char host[8];
    FAILS(invalid, "image is null", LAUNCH(NULL, "add", 1, 1, params));
    FAILS(invalid, "needs code for", LAUNCH("not an image", "add", 1, 1, params));
    FAILS(invalid, "name is null", LAUNCH(blob, NULL, 1, 1, params));
    FAILS(STREAMEXEC_NOT_FOUND, "it has: add, count", LAUNCH(blob, "sub", 1, 1, params));
    FAILS(invalid, "negative", LAUNCH(blob, "add", -1, 1, params));
    FAILS(invalid, "4096 threads", LAUNCH(blob, "add", 1, 4096, params));
    FAILS(invalid, "null was given", LAUNCH(blob, "add", 1, 1, NULL));
    FAILS(STREAMEXEC_OUT_OF_MEMORY, "memory", _mlir_ciface_tf_alloc(ctx, SIZE_MAX, 8, -1, 0, NULL));
    FAILS(invalid, "not allocated", _mlir_ciface_tf_dealloc(ctx, host));
    FAILS(invalid, "not within 4", streamexec_context_copy(ctx, host, x, 8));
    FAILS(11, "index 9 of 3", _mlir_ciface_tf_report_error(ctx, 11, "index 9 of 3"));
    FAILS(invalid, "null message", _mlir_ciface_tf_report_error(ctx, 11, NULL));

    streamexec_context* ctx = (streamexec_context*)host;
    CHECK(streamexec_context_create("abacus:0", &ctx) != STREAMEXEC_OK && ctx == NULL);
    SAID("abacus");
    CHECK(streamexec_context_create(NULL, NULL) == invalid);
    LAUNCH(blob, "add", 1, 1, NULL);
    SAID("tf_launch_kernel: the context is null");
    CHECK(streamexec_context_synchronize(NULL) == invalid);
    CHECK(streamexec_context_error(NULL, NULL) == invalid);
    CHECK(!streamexec_context_describe(NULL) && !_mlir_ciface_tf_alloc(NULL, 1, 1, -1, 0, NULL));
    streamexec_context_destroy(NULL);
}

int main(void) {
    size_t len;
    blob = read_file("counter.image", &len);
    launches_and_loads_the_blob_once();
    reports_failures();
    free(blob);
    return 0;
}
