// The way in for every call, and the test's own entry points.
#include <cinttypes>
#include <cstdio>
#include <cstdlib>

#include "internal.h"

namespace stand_in {

std::mutex &lock = immortal<std::mutex>();
std::condition_variable_any &changed = immortal<std::condition_variable_any>();
thread_local bool in_callback = false;

namespace {

struct Call {
    const char *routine;
    int thread;
    uint64_t bytes;
    bool made_to_fail, stalled = false;
};

struct Failure {
    // Empty for any routine, and 0 for any thread.
    std::string routine;
    int thread;
    int64_t skip, times;
    int code;
};

auto &calls = immortal<std::vector<Call>>();
auto &failures = immortal<std::vector<Failure>>();
auto &complaints = immortal<std::vector<std::string>>();
const int loader = this_process();
thread_local size_t present_call = SIZE_MAX;

int due_failure(const char *routine) {
    // A stub library gives this answer to everything.
    static const int answer = setting("answer", 0);
    // Every failure counts the call, so that each is due when it would be if it were the only one.
    int code = 0;
    for (Failure &failure : failures) {
        bool matches = (failure.routine.empty() || failure.routine == routine) &&
                       (failure.thread == 0 || failure.thread == this_thread());
        if (matches && failure.skip-- <= 0 && code == 0 && failure.times-- > 0) code = failure.code;
    }
    return code ? code : answer;
}

}  // namespace

int call(const char *routine, const std::function<int()> &body, Handle releases) {
    // The lock may have been held at the fork, and the log is the parent's to read.
    if (this_process() != loader) {
        fprintf(stderr, "stand-in driver: %s in a forked child\n", routine);
        std::_Exit(97);
    }
    std::lock_guard<std::mutex> guard(lock);
    int failure = due_failure(routine);
    present_call = calls.size();
    calls.push_back({routine, this_thread(), 0, failure != 0});
    try {
        if (in_callback) refuse(Status::NotPermitted, "called inside a host callback");
        if (failure == 0) return body();
    } catch (Status status) {
        if (status != Status::Fault) return code_of(status);
        failure = code_of(status);
    }
    excuse_from_leaks(releases);
    return failure;
}

void log_bytes(uint64_t bytes) { calls[present_call].bytes = bytes; }

void log_stall() { calls[present_call].stalled = true; }

void complain(const std::string &what) {
    std::string who = present_call < calls.size() ? calls[present_call].routine : "queued work";
    complaints.push_back(who + ": " + what);
}

void refuse(Status status, const std::string &what) {
    complain(what);
    throw status;
}

std::string hex(uint64_t number) {
    char text[20];
    snprintf(text, sizeof text, "%#" PRIx64, number);
    return text;
}

using Line = void (*)(void *context, const char *line);

EXPORT void stand_in_calls(Line line, void *context) {
    std::lock_guard<std::mutex> guard(lock);
    for (const Call &call : calls) {
        char text[128];
        snprintf(text, sizeof text, "%s %d %" PRIu64 " %d %d", call.routine, call.thread, call.bytes, call.made_to_fail,
                 call.stalled);
        line(context, text);
    }
}

EXPORT void stand_in_complaints(Line line, void *context) {
    std::lock_guard<std::mutex> guard(lock);
    for (const std::string &complaint : complaints) line(context, complaint.c_str());
    complaints.clear();
}

EXPORT void stand_in_live_objects(Line line, void *context) {
    std::lock_guard<std::mutex> guard(lock);
    for (const std::string &object : live_objects()) line(context, object.c_str());
}

EXPORT void stand_in_fail(const char *routine, int thread, int64_t skip, int64_t times, int code) {
    std::lock_guard<std::mutex> guard(lock);
    failures.push_back({routine, thread, skip, times, code});
}

EXPORT void stand_in_stop_failing() {
    std::lock_guard<std::mutex> guard(lock);
    failures.clear();
}

EXPORT bool stand_in_has_pending_work(Address start, uint64_t size) {
    std::lock_guard<std::mutex> guard(lock);
    return has_pending_work(start, size);
}

EXPORT void stand_in_lock_gate(unsigned gate) {
    std::lock_guard<std::mutex> guard(lock);
    lock_gate(gate);
}

EXPORT void stand_in_open_gate(unsigned gate) {
    std::lock_guard<std::mutex> guard(lock);
    open_gate(gate);
}

EXPORT bool stand_in_is_open(unsigned gate) {
    std::lock_guard<std::mutex> guard(lock);
    return is_open(gate);
}

}  // namespace stand_in
