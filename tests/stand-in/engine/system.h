// All that the stand-ins know of the operating system.
#pragma once

#include <cstddef>
#include <string>

#ifdef _WIN32
#define EXPORT extern "C" __attribute__((dllexport))
#else
#define EXPORT extern "C" __attribute__((visibility("default")))
#endif

namespace stand_in {

int this_thread();
int this_process();
// The file of this copy of the library.
std::string library_path();
// Asks the loader for a library by its bare name, and returns whether it has one.
bool load_by_name(const std::string &name);
// Whole pages of host memory, or null.
void *map_host_memory(size_t size);
// Frees those pages. Their addresses stay reserved, so that later use crashes.
void forbid_host_memory(void *start, size_t size);

}  // namespace stand_in
