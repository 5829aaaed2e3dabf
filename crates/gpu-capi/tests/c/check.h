#include <stdio.h>
#include <stdlib.h>
#include <streamexec.h>
#include <string.h>

#define CHECK(condition)                                                                    \
    do {                                                                                    \
        if (!(condition)) {                                                                 \
            const char* last = streamexec_last_error();                                     \
            fprintf(stderr, "line %d: %s\n%s\n", __LINE__, #condition, last ? last : "");   \
            exit(1);                                                                        \
        }                                                                                   \
    } while (0)

#define SAID(words) CHECK(streamexec_last_error() && strstr(streamexec_last_error(), words))

static void* read_file(const char* path, size_t* len) {
    FILE* file = fopen(path, "rb");
    CHECK(file && fseek(file, 0, SEEK_END) == 0);
    *len = (size_t)ftell(file);
    rewind(file);
    void* bytes = malloc(*len);
    CHECK(fread(bytes, 1, *len, file) == *len && fclose(file) == 0);
    return bytes;
}
