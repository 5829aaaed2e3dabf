// Reserved addresses, physical memory, and the mappings between them.
//
// Physical memory lies at device addresses that no caller is told. Its bytes are stored and its
// uses are checked under those, so two mappings of it share their contents and can race.
#include <algorithm>
#include <set>

#include "internal.h"

namespace stand_in {
namespace {

struct Pages {
    Region physical;
    int mappings = 0;
};

struct Mapping {
    uint64_t size;
    Handle pages;
    // The devices that may use it.
    std::set<int> allowed;
};

auto &reservations = immortal<std::map<Address, uint64_t>>();
auto &all_pages = immortal<std::map<Handle, Pages>>();
auto &mappings = immortal<std::map<Address, Mapping>>();

void require_whole_pages(Address start, uint64_t size) {
    log_bytes(size);
    if (size == 0 || start % GRANULARITY != 0 || size % GRANULARITY != 0)
        refuse(Status::InvalidValue, "the range is empty, or not a multiple of the granularity");
}

// The start and the size of the reservation around an address, or zeros.
std::pair<Address, uint64_t> reservation_at(Address address) {
    auto after = reservations.upper_bound(address);
    if (after != reservations.begin() && address - (--after)->first < after->second) return *after;
    return {};
}

auto mapping_at(Address address) {
    auto after = mappings.upper_bound(address);
    return after != mappings.begin() && address - (--after)->first < after->second.size ? after : mappings.end();
}

bool has_mapping_in(Address start, uint64_t size) {
    auto next = mappings.lower_bound(start);
    return mapping_at(start) != mappings.end() || (next != mappings.end() && next->first < start + size);
}

// Visits each mapping of a range with the address and the size of its share. A gap is refused.
template <class Visit> void for_each_mapping(Address start, uint64_t size, Visit visit) {
    for (Address at = start, end; at < start + size; at = end) {
        auto found = mapping_at(at);
        if (found == mappings.end()) refuse(Status::InvalidValue, "nothing is mapped at " + hex(at));
        end = std::min(start + size, found->first + found->second.size);
        visit(found->second, at, end - at);
    }
}

void require_access(const Mapping &mapping, Address address, int device) {
    if (!mapping.allowed.count(device))
        refuse(Status::InvalidValue, "device " + std::to_string(device) + " has no access to the mapping at " + hex(address));
}

const Region &physical_of(const Mapping &mapping) { return all_pages.at(mapping.pages).physical; }

}  // namespace

Address reserve_addresses(uint64_t size) {
    require_whole_pages(0, size);
    int device = current_device();
    check_capture_mode();
    Address start = new_addresses(size);
    reservations[start] = size;
    enter(start, "reservation", device);
    return start;
}

void free_addresses(Address start, uint64_t size) {
    require_own(start, "reservation");
    check_capture_mode();
    if (size != reservations.at(start)) refuse(Status::InvalidValue, "that is not the size of the reservation");
    // A mapping is left if the test has made its unmapping fail, and that is no fault of the caller.
    for (auto at = mappings.lower_bound(start); at != mappings.end() && at->first < start + size; ++at)
        if (!is_excused(at->first + MAPPING_TAG)) refuse(Status::InvalidValue, "memory is still mapped in the reservation");
    reservations.erase(start);
    leave(start);
}

Handle create_pages(uint64_t size, int device) {
    require_whole_pages(0, size);
    if (checked_device(device) != current_device()) refuse(Status::InvalidDevice, "another device is current");
    check_capture_mode();
    if (size > free_memory()) throw Status::OutOfMemory;
    Handle handle = new_handle();
    all_pages[handle] = {{Space::Device, device, new_addresses(size), size}};
    enter(handle, "physical memory", device);
    return handle;
}

uint64_t size_of_pages(Handle handle) {
    require_own(handle, "physical memory");
    return all_pages.at(handle).physical.size;
}

void release_pages(Handle handle) {
    require_own(handle, "physical memory");
    check_capture_mode();
    leave(handle);
    // As in a real driver, memory that is still mapped lasts until it is unmapped.
    if (all_pages.at(handle).mappings > 0) {
        for (auto &[start, mapping] : mappings)
            if (mapping.pages == handle && !is_excused(start + MAPPING_TAG)) complain("the memory is still mapped at " + hex(start));
        return;
    }
    Region physical = all_pages.at(handle).physical;
    forget_bytes(physical.start, physical.size);
    all_pages.erase(handle);
}

void map_pages(Address start, uint64_t size, uint64_t offset, Handle handle) {
    require_whole_pages(start, size);
    require_own(handle, "physical memory");
    check_capture_mode();
    Pages &pages = all_pages.at(handle);
    auto [reserved, room] = reservation_at(start);
    if (offset != 0 || size != pages.physical.size) refuse(Status::InvalidValue, "only all of the memory can be mapped");
    if (start + size > reserved + room) refuse(Status::InvalidValue, "the range is not in one reservation");
    if (has_mapping_in(start, size)) refuse(Status::InvalidValue, "part of the range is mapped already");
    mappings[start] = {size, handle};
    pages.mappings++;
    enter(start + MAPPING_TAG, "mapping", pages.physical.device);
}

void require_length_of_first_mappings(Address start, uint64_t size) {
    uint64_t sum = 0;
    for (auto at = mappings.lower_bound(reservation_at(start).first); at != mappings.end() && sum < size; ++at) sum += at->second.size;
    if (sum > size) refuse(Status::InvalidValue, "the reservation's first mappings do not add up to that length");
}

void allow_access(Address start, uint64_t size, int device) {
    require_whole_pages(start, size);
    current_device();
    check_capture_mode();
    for_each_mapping(start, size, [](Mapping &mapping, Address, uint64_t share) {
        if (share != mapping.size) refuse(Status::InvalidValue, "the range covers only part of a mapping");
    });
    for_each_mapping(start, size, [&](Mapping &mapping, Address, uint64_t) { mapping.allowed.insert(checked_device(device)); });
}

void unmap_pages(Address start, uint64_t size, Waits waits) {
    log_bytes(size);
    require_releasable(start + MAPPING_TAG, "mapping", start, size);
    if (size != mappings.at(start).size) refuse(Status::InvalidValue, "that is not the size of the mapping");
    if (waits == Waits::ForTheDevice) stall(Blocks::ThisThread);
    all_pages.at(mappings.at(start).pages).mappings--;
    mappings.erase(start);
    leave(start + MAPPING_TAG);
}

uint64_t physical_bytes(int device) {
    uint64_t sum = 0;
    for (auto &[handle, pages] : all_pages) sum += pages.physical.device == device ? pages.physical.size : 0;
    return sum;
}

bool is_reserved(Address address) { return reservation_at(address).second != 0; }

Region mapped_region(Address address) {
    auto found = mapping_at(address);
    if (found == mappings.end()) return {Space::Pageable, NO_DEVICE, 0, 0};
    auto [start, size] = reservation_at(address);
    return {Space::Device, physical_of(found->second).device, start, size};
}

Region mapping_of(Address address) {
    Region region = region_of(address);
    if (auto found = mapping_at(address); found != mappings.end()) region.start = found->first, region.size = found->second.size;
    return region;
}

Address physical_address(Address address) {
    auto found = mapping_at(address);
    return found == mappings.end() ? address : physical_of(found->second).start + (address - found->first);
}

std::vector<Access> with_physical(const std::vector<Access> &accesses) {
    std::vector<Access> all = accesses;
    for (const Access &access : accesses)
        if (is_reserved(access.start))
            for_each_mapping(access.start, access.size, [&](Mapping &, Address at, uint64_t share) {
                all.push_back({physical_address(at), share, access.writes});
            });
    return all;
}

void require_mapped(Address start, uint64_t size, int device) {
    for_each_mapping(start, size, [&](Mapping &mapping, Address at, uint64_t) {
        require_access(mapping, at, device == NO_DEVICE ? physical_of(mapping).device : device);
    });
}

}  // namespace stand_in
