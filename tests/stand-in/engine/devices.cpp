// Devices, and the objects that belong to them.
#include <set>

#include "internal.h"

namespace stand_in {
namespace {

struct Device {
    int references = 0;
    bool faulted = false;
    std::set<int> peers;
};

struct Object {
    std::string kind;
    int device;
    bool live = true, excused = false;
};

auto &devices = immortal<std::map<int, Device>>();
auto &objects = immortal<std::map<Handle, Object>>();
bool initialised = false, has_contexts = true;
Handle last_handle = 0x10000;

}  // namespace

int device_count() {
    static const int count = setting("devices", 1);
    return count;
}

void initialise() { initialised = true; }

void initialise_without_contexts() { initialised = true, has_contexts = false; }

void require_initialised() {
    if (!initialised) refuse(Status::NotInitialised, "the driver is not initialised");
}

int checked_device(int device) {
    require_initialised();
    if (device < 0 || device >= device_count()) throw Status::InvalidDevice;
    return device;
}

void retain_device(int device) { devices[checked_device(device)].references++; }

void release_device(int device) {
    Device &state = devices[checked_device(device)];
    if (state.references == 0) refuse(Status::NoContext, "the context is released more often than retained");
    if (--state.references > 0 || !state.faulted) return;
    // Nothing can be freed after a fault. Ending the context takes it all along.
    for (auto &[handle, object] : objects) object.excused |= object.device == device;
}

std::vector<int> &current_devices() {
    // A plain pointer has no destructor, so it still works while other thread-locals are dropped.
    thread_local auto *stack = new std::vector<int>();
    return *stack;
}

int current_device() {
    require_initialised();
    if (current_devices().empty() && !has_contexts) current_devices().push_back(0);
    if (current_devices().empty()) refuse(Status::NoContext, "no context is current");
    int device = current_devices().back();
    if (has_contexts && devices[device].references == 0) refuse(Status::NoContext, "the current context is released");
    if (!has_faulted(device)) return device;
    see_fault(device);
    throw Status::Fault;
}

bool enable_peer_access(int peer) {
    if (peer == current_device()) refuse(Status::InvalidDevice, "a device is no peer of its own");
    return devices[current_device()].peers.insert(peer).second;
}

void require_reach(Address start, uint64_t size) {
    Region region = region_of(start);
    int device = current_device();
    // Peer access does not cover mapped memory.
    if (is_reserved(start)) return require_mapped(start, size, device);
    if (region.space == Space::Device && region.device != device && !devices[device].peers.count(region.device))
        refuse(Status::InvalidValue, "a kernel gets another device's memory, with no peer access");
}

bool has_faulted(int device) { return devices[device].faulted; }

void fault(int device) { devices[device].faulted = true; }

Handle new_handle() { return last_handle += 16; }

void enter(Handle handle, const char *kind, int device) { objects[handle] = {kind, device}; }

int owner_of(Handle handle, const char *kind) {
    auto found = objects.find(handle);
    if (found == objects.end() || found->second.kind != kind)
        refuse(Status::InvalidHandle, hex(handle) + " is no " + kind);
    if (!found->second.live) refuse(Status::InvalidHandle, kind + (" " + hex(handle)) + " is already released");
    return found->second.device;
}

void require_own(Handle handle, const char *kind) {
    if (owner_of(handle, kind) != current_device())
        refuse(Status::InvalidHandle, kind + (" " + hex(handle)) + " belongs to another context");
}

void leave(Handle handle) { objects.at(handle).live = false; }

void excuse_from_leaks(Handle handle) {
    if (auto found = objects.find(handle); found != objects.end()) found->second.excused = true;
}

bool is_excused(Handle handle) { return objects.at(handle).excused; }

std::vector<std::string> live_objects() {
    std::vector<std::string> lines;
    for (auto &[handle, object] : objects)
        if (object.live && !object.excused) lines.push_back(object.kind + " " + hex(handle));
    for (auto &[ordinal, device] : devices)
        if (device.references > 0) lines.push_back("context " + std::to_string(ordinal));
    return lines;
}

}  // namespace stand_in
