// Allocations, copies and fills.
#include <algorithm>
#include <cstring>
#include <utility>

#include "internal.h"

namespace stand_in {
namespace {

// Device addresses lie above all that the host maps, so reading one on the host crashes.
constexpr Address FIRST_ADDRESS = Address(1) << 48, LAST_ADDRESS = Address(1) << 55;
constexpr uint64_t PAGE = 64 << 10;
constexpr uint8_t GARBAGE = 0xa5;

// A page that repeats one byte stores only that, so that gigabytes cost next to nothing.
struct Page {
    uint8_t repeated = GARBAGE;
    std::vector<uint8_t> bytes;

    uint8_t *data() {
        if (bytes.empty()) bytes.assign(PAGE, repeated);
        return bytes.data();
    }
};

auto &regions = immortal<std::map<Address, Region>>();
auto &pages = immortal<std::map<uint64_t, Page>>();
Address next_address = FIRST_ADDRESS;

bool on_device(Address address) { return address >= FIRST_ADDRESS && address < next_address; }

const char *kind_of(Space space) {
    const char *kinds[] = {"device memory", "pinned memory", "registered memory", "global"};
    return kinds[int(space)];
}

// Visits the parts of a device range that each lie in one page.
template <class Visit> void for_each_part(Address start, uint64_t size, Visit visit) {
    for (uint64_t done = 0, part; done < size; done += part) {
        uint64_t offset = (start + done) % PAGE;
        part = std::min(size - done, PAGE - offset);
        visit(pages[physical_address(start + done) / PAGE], offset, done, part);
    }
}

void repeat(Address to, uint8_t byte, uint64_t size) {
    if (!on_device(to)) return void(memset(reinterpret_cast<void *>(to), byte, size));
    for_each_part(to, size, [&](Page &page, uint64_t offset, uint64_t, uint64_t part) {
        if (part == PAGE) page = {byte, {}};
        else if (!page.bytes.empty() || page.repeated != byte) memset(page.data() + offset, byte, part);
    });
}

void move_bytes(Address to, Address from, uint64_t size) {
    if (!on_device(from)) return write(to, reinterpret_cast<void *>(from), size);
    for_each_part(from, size, [&](Page &page, uint64_t offset, uint64_t done, uint64_t part) {
        if (page.bytes.empty()) repeat(to + done, page.repeated, part);
        else write(to + done, page.data() + offset, part);
    });
}

Address add(Space space, Address start, uint64_t size) {
    regions[start] = {space, current_device(), start, size};
    enter(start, kind_of(space), current_device());
    return start;
}

// Whether one end of a copy must lie in an allocation. Otherwise it is pageable memory.
bool is_allocation(Side side, Access access) {
    if (side == Side::Host && on_device(access.start)) refuse(Status::InvalidValue, "a device address is given as the host's");
    return side == Side::Device || on_device(access.start) || region_of(access.start).space != Space::Pageable;
}

}  // namespace

uint64_t total_memory() {
    static const uint64_t total = setting("memory", int64_t(80) << 30);
    return total;
}

uint64_t free_memory() {
    int device = current_device();
    uint64_t left = total_memory() - physical_bytes(device);
    for (auto &[start, region] : regions)
        if (region.space == Space::Device && region.device == device) left -= region.size;
    return left;
}

Address new_addresses(uint64_t size) {
    if (size >= LAST_ADDRESS - next_address) throw Status::OutOfMemory;
    return std::exchange(next_address, next_address + (size / GRANULARITY + 2) * GRANULARITY);
}

void forget_bytes(Address start, uint64_t size) {
    pages.erase(pages.lower_bound(start / PAGE), pages.upper_bound((start + size) / PAGE));
}

Address allocate(Space space, uint64_t size) {
    log_bytes(size);
    current_device();
    if (space != Space::Global) check_capture_mode();
    if (size == 0) refuse(Status::InvalidValue, "zero bytes are asked for");
    if (space == Space::Pinned) {
        void *start = map_host_memory(size);
        if (!start) throw Status::OutOfMemory;
        return add(space, reinterpret_cast<Address>(start), size);
    }
    if (space == Space::Device && size > free_memory()) throw Status::OutOfMemory;
    Address start = new_addresses(size);
    if (space == Space::Global) repeat(start, 0, size);
    return add(space, start, size);
}

void register_host(Address start, uint64_t size) {
    log_bytes(size);
    check_capture_mode();
    if (size == 0 || region_of(start).space != Space::Pageable) refuse(Status::InvalidValue, "the range is empty or pinned");
    add(Space::Registered, start, size);
}

void require_releasable(Handle handle, const char *kind, Address start, uint64_t size) {
    // Idleness is checked first, because a fault of the owner does not stop another device's copy.
    int owner = owner_of(handle, kind);
    if (has_faulted(owner)) see_fault(owner);
    require_idle(start, size, kind);
    require_own(handle, kind);
    check_capture_mode();
}

void release_memory(Space space, Address start) {
    uint64_t size = region_of(start).size;
    require_releasable(start, kind_of(space), start, size);
    stall(space == Space::Global ? Blocks::ThisThread : Blocks::OtherThreads);
    if (space == Space::Pinned) forbid_host_memory(reinterpret_cast<void *>(start), size);
    if (on_device(start)) forget_bytes(start, size);
    regions.erase(start);
    leave(start);
}

Region region_of(Address address) {
    auto after = regions.upper_bound(address);
    if (after != regions.begin() && address - (--after)->first < after->second.size) return after->second;
    return mapped_region(address);
}

void check_range(Address start, uint64_t size) {
    if (is_reserved(start)) require_mapped(start, size);
    Region region = region_of(start);
    if (region.space == Space::Pageable || size > region.start + region.size - start)
        refuse(Status::InvalidValue, std::to_string(size) + " bytes at " + hex(start) + " are not in one allocation");
}

void read(Address from, void *to, uint64_t size) { move_bytes(reinterpret_cast<Address>(to), from, size); }

void write(Address to, const void *from, uint64_t size) {
    if (!on_device(to)) return void(memmove(reinterpret_cast<void *>(to), from, size));
    for_each_part(to, size, [&](Page &page, uint64_t offset, uint64_t done, uint64_t part) {
        memmove(page.data() + offset, static_cast<const uint8_t *>(from) + done, part);
    });
}

// Pageable memory too is read and written only when the stream gets there: no driver promises
// to be done with it sooner.
void copy(Handle stream, Address to, Side to_side, Address from, Side from_side, uint64_t size) {
    log_bytes(size);
    if (to < from + size && from < to + size) refuse(Status::InvalidValue, "the ranges overlap");
    std::vector<Access> accesses, pageable;
    for (auto [side, end] : {std::pair{to_side, Access{to, size, true}}, {from_side, {from, size, false}}})
        (is_allocation(side, end) ? accesses : pageable).push_back(end);
    enqueue(stream, accesses, [=] { move_bytes(to, from, size); }, pageable);
}

void fill(Handle stream, Address to, uint32_t pattern, unsigned width, uint64_t count) {
    uint64_t size = count * width;
    log_bytes(size);
    if (to % width != 0) refuse(Status::InvalidValue, "the address is not aligned for the pattern");
    enqueue(stream, {{to, size, true}}, [=] {
        auto *bytes = reinterpret_cast<const uint8_t *>(&pattern);
        if (std::count(bytes, bytes + width, bytes[0]) == width) return repeat(to, bytes[0], size);
        std::vector<uint8_t> page(std::min(size, PAGE));
        for (size_t i = 0; i < page.size(); i++) page[i] = bytes[i % width];
        for (uint64_t done = 0; done < size; done += PAGE) write(to + done, page.data(), std::min(size - done, PAGE));
    });
}

}  // namespace stand_in
