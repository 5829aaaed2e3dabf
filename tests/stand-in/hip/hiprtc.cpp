// A stand-in for hipRTC, and for the comgr beside it. Whatever the source, it gives the kernels of `kernels.cu`.
#include <cstring>
#include <vector>

#include "../engine/settings.h"

namespace {

constexpr int INVALID_OPTION = 5;

// The build script writes out the bytes of `kernels.hsaco`.
const unsigned char CODE[] = {
#include "kernels.hsaco.inc"
};
// What its metadata says. No target is longer, so any other fits in its place after more dashes.
const std::string TARGET = "gfx906:sramecc+:xnack-";

struct Program {
    std::string code;
};

int compile(Program &program, const std::vector<std::string> &options) {
    const std::string flag = "--offload-arch=";
    for (const std::string &option : options) {
        if (option.rfind(flag, 0) != 0) continue;
        std::string target = option.substr(flag.size());
        program.code.assign(std::begin(CODE), std::end(CODE));
        target.insert(0, TARGET.size() - target.size(), '-');
        program.code.replace(program.code.find(TARGET), TARGET.size(), target);
        return 0;
    }
    // A real one would take the current device's.
    return INVALID_OPTION;
}

}  // namespace

EXPORT int hiprtcCreateProgram(Program **program, const char *, const char *, int, const char **, const char **) {
    return *program = new Program(), 0;
}
EXPORT int hiprtcDestroyProgram(Program **program) { return delete *program, *program = nullptr, 0; }
EXPORT int hiprtcCompileProgram(Program *program, int count, const char **options) {
    return compile(*program, {options, options + count});
}
EXPORT int hiprtcGetProgramLogSize(Program *, size_t *size) { return *size = 0, 0; }
EXPORT int hiprtcGetProgramLog(Program *, char *) { return 0; }
EXPORT int hiprtcGetCodeSize(Program *program, size_t *size) { return *size = program->code.size(), 0; }
EXPORT int hiprtcGetCode(Program *program, char *out) { return program->code.copy(out, program->code.size()), 0; }

EXPORT int amd_comgr_create_action_info(uint64_t *info) { return *info = 1, 0; }
EXPORT int amd_comgr_destroy_action_info(uint64_t) { return 0; }
EXPORT int amd_comgr_action_info_set_isa_name(uint64_t, const char *name) {
    std::string id = name, processor = id.substr(0, id.find(':'));
    for (const char *known : {"gfx906", "gfx90a", "gfx942", "gfx1100"})
        if (processor == std::string("amdgcn-amd-amdhsa--") + known) return 0;
    return 2;
}
