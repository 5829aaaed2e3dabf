// Modules, and the host's version of each kernel in `kernels.cu`.
#include <algorithm>
#include <cstring>

#include "internal.h"

namespace stand_in {
namespace {

struct Args {
    Handle stream;
    uint64_t threads;
    // Every launch reads its module, so that an early unload shows.
    Access code;
    void **pointers;

    template <class T> T get(int index) const {
        T value;
        memcpy(&value, pointers[index], sizeof value);
        return value;
    }
};

void add(const Args &args) {
    auto out = args.get<Address>(0), in = args.get<Address>(1);
    auto value = args.get<uint32_t>(2);
    uint64_t count = std::min<uint64_t>(args.get<uint32_t>(3), args.threads), size = count * 4;
    for (Address address : {out, in}) require_reach(address, size);
    enqueue(args.stream, {args.code, {out, size, true}, {in, size, false}}, [=] {
        std::vector<uint32_t> words(count);
        read(in, words.data(), size);
        for (uint32_t &word : words) word += value;
        write(out, words.data(), size);
    });
}

void layout(const Args &args) {
    struct Pair {
        uint64_t x, y;
    };
    auto pair = args.get<Pair>(1);
    auto out = args.get<Address>(3);
    std::vector<uint64_t> words{args.get<uint8_t>(0), pair.x, pair.y, args.get<uint32_t>(2)};
    enqueue(args.stream, {args.code, {out, 32, true}}, [=] { write(out, words.data(), 32); });
}

void wait_at_gate(const Args &args) { enqueue_gate(args.stream, {args.code}, args.get<uint32_t>(0)); }

void trap(const Args &args) {
    enqueue(args.stream, {args.code}, [] { throw Status::Fault; });
}

struct Definition {
    std::vector<Param> params;
    void (*queue)(const Args &);
};

const auto &definitions = *new std::map<std::string, Definition>{
    {"add", {{{0, 8}, {8, 8}, {16, 4}, {20, 4}}, add}},
    {"layout", {{{0, 1}, {16, 16}, {32, 4}, {40, 8}}, layout}},
    {"stall", {{{0, 4}}, wait_at_gate}},
    {"trap", {{}, trap}},
};

struct Module {
    Address code, table;
    std::map<std::string, Handle> kernels;
};

struct Kernel {
    Handle module;
    const Definition *definition;
    unsigned shared_memory_limit = 48 << 10;
};

auto &modules = immortal<std::map<Handle, Module>>();
auto &kernels = immortal<std::map<Handle, Kernel>>();

Module &own_module(Handle module) {
    require_own(module, "module");
    return modules.at(module);
}

Kernel &own_kernel(Handle kernel) {
    require_own(kernel, "kernel");
    return kernels.at(kernel);
}

}  // namespace

Handle load_module() {
    stall(Blocks::OtherThreads);
    Module module{allocate(Space::Global, 1), allocate(Space::Global, 16), {}};
    Handle handle = new_handle();
    enter(handle, "module", current_device());
    // Its parts end with it, so only the module itself can leak.
    for (Address part : {module.code, module.table}) excuse_from_leaks(part);
    for (auto &[name, definition] : definitions) {
        Handle kernel = module.kernels[name] = new_handle();
        kernels[kernel] = {handle, &definition};
        enter(kernel, "kernel", current_device());
        excuse_from_leaks(kernel);
    }
    modules[handle] = module;
    return handle;
}

void unload_module(Handle handle) {
    Module &module = own_module(handle);
    for (Address part : {module.code, module.table}) release_memory(Space::Global, part);
    for (auto &[name, kernel] : module.kernels) leave(kernel);
    leave(handle);
}

Handle find_kernel(Handle module, const std::string &name) {
    auto &named = own_module(module).kernels;
    if (named.count(name) == 0) throw Status::NotFound;
    return named.at(name);
}

Region find_global(Handle module, const std::string &name) {
    Address table = own_module(module).table;
    if (name != "table") throw Status::NotFound;
    return region_of(table);
}

const std::vector<Param> &params_of(Handle kernel) { return own_kernel(kernel).definition->params; }

unsigned &shared_memory_limit(Handle kernel) { return own_kernel(kernel).shared_memory_limit; }

void launch(Handle stream, Handle handle, const Launch &launch) {
    Kernel &kernel = own_kernel(handle);
    uint64_t block = 1, blocks = 1;
    for (int axis = 0; axis < 3; axis++) {
        if (launch.grid[axis] - 1 >= MAX_GRID[axis] || launch.block[axis] - 1 >= MAX_BLOCK[axis])
            refuse(Status::InvalidValue, "a dimension is zero or too large");
        block *= launch.block[axis];
        blocks *= launch.grid[axis];
    }
    if (block > MAX_BLOCK_THREADS) refuse(Status::InvalidValue, "the block is too large");
    if (launch.shared_memory > kernel.shared_memory_limit) refuse(Status::InvalidValue, "too much shared memory");
    if (!launch.args && !kernel.definition->params.empty()) refuse(Status::InvalidValue, "no arguments are given");
    uint64_t threads = std::min<uint64_t>(blocks, UINT32_MAX) * block;
    kernel.definition->queue({stream, threads, {modules.at(kernel.module).code, 1, false}, launch.args});
}

}  // namespace stand_in
