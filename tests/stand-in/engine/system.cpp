#include "system.h"

#ifdef _WIN32
#include <windows.h>

namespace stand_in {
namespace {

// The library stays loaded, since the threads of its streams outlive any `FreeLibrary`.
const HMODULE self = [] {
    HMODULE module = nullptr;
    const DWORD flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    GetModuleHandleExA(flags, reinterpret_cast<const char *>(&this_thread), &module);
    return module;
}();

}  // namespace

int this_thread() { return GetCurrentThreadId(); }
int this_process() { return GetCurrentProcessId(); }

std::string library_path() {
    char path[4096];
    return {path, GetModuleFileNameA(self, path, sizeof path)};
}

bool load_by_name(const std::string &name) { return LoadLibraryA(name.c_str()); }
void *map_host_memory(size_t size) { return VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE); }
void forbid_host_memory(void *start, size_t size) { VirtualFree(start, size, MEM_DECOMMIT); }

}  // namespace stand_in

#else
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

namespace stand_in {

int this_thread() { return gettid(); }
int this_process() { return getpid(); }

std::string library_path() {
    Dl_info info{};
    dladdr(reinterpret_cast<void *>(&library_path), &info);
    return info.dli_fname;
}

bool load_by_name(const std::string &name) { return dlopen(name.c_str(), RTLD_NOW); }

void *map_host_memory(size_t size) {
    void *start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? nullptr : start;
}

void forbid_host_memory(void *start, size_t size) {
    mmap(start, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

}  // namespace stand_in
#endif
