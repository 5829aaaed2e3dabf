// A stand-in for NVRTC. Whatever the source, it gives the kernels of `kernels.cu`.
#include <cstdio>
#include <cstring>
#include <vector>

#include "../engine/settings.h"

using stand_in::setting;

namespace {

constexpr int INVALID_OPTION = 5, BUILTINS_FAILURE = 7;

// The build script writes out the bytes of `kernels.cubin`.
const unsigned char CUBIN[] = {
#include "kernels.cubin.inc"
};
// Where its ELF header names the architecture.
constexpr size_t CUBIN_ARCH = 48;

const char PTX_BODY[] = R"(.address_size 64
.global .align 4 .b8 table[16];
.visible .entry add(.param .u64 out, .param .u64 in, .param .u32 value, .param .u32 n) { ret; }
.visible .entry layout(.param .u8 a, .param .align 16 .b8 b[16], .param .u32 c, .param .u64 out) { ret; }
.visible .entry stall(.param .u32 gate) { ret; }
.visible .entry trap() { trap; }
)";

struct Program {
    std::string log, ptx, cubin;
};

int major_version() { return setting("version", 0) / 1000; }
int minor_version() { return setting("version", 0) % 1000 / 10; }

std::vector<int> architectures() {
    std::vector<int> known;
    for (int arch : {52, 60, 70, 75, 80, 86, 89, 90, 100, 120})
        if (arch >= setting("lowest", 0) && arch <= setting("highest", 999)) known.push_back(arch);
    return known;
}

int fail(Program &program, int code, const std::string &log) {
    program.log = log;
    return code;
}

int compile(Program &program, const std::vector<std::string> &options) {
    // Like the real one, it asks the loader for its builtins by bare name.
    std::string major = std::to_string(major_version()), minor = std::to_string(minor_version());
#ifdef _WIN32
    std::string builtins = "nvrtc-builtins64_" + major + minor + ".dll";
#else
    std::string builtins = "libnvrtc-builtins.so." + major + "." + minor;
#endif
    if (!stand_in::load_by_name(builtins)) return fail(program, BUILTINS_FAILURE, "cannot open " + builtins);

    int arch = architectures().front();
    bool is_real = false;
    for (const std::string &option : options) {
        if (option.rfind("-arch=", 0) != 0 && option.rfind("--gpu-architecture=", 0) != 0) continue;
        const char *target = strchr(option.c_str(), '=');
        is_real = sscanf(target, "=sm_%d", &arch) == 1;
        if (!is_real && sscanf(target, "=compute_%d", &arch) != 1) return fail(program, INVALID_OPTION, option);
    }
    bool is_known = false;
    for (int known : architectures()) is_known |= known == arch;
    if (!is_known) return fail(program, INVALID_OPTION, "unknown architecture");

    program.ptx = ".version " + std::to_string(major_version() - 4) + "." + std::to_string(minor_version()) +
                  "\n.target sm_" + std::to_string(arch) + "\n" + PTX_BODY;
    if (is_real) {
        program.cubin.assign(std::begin(CUBIN), std::end(CUBIN));
        program.cubin[CUBIN_ARCH] = char(arch);
    }
    return 0;
}

}  // namespace

EXPORT int nvrtcVersion(int *major, int *minor) { return *major = major_version(), *minor = minor_version(), 0; }
EXPORT int nvrtcGetNumSupportedArchs(int *count) { return *count = architectures().size(), 0; }
EXPORT int nvrtcGetSupportedArchs(int *out) {
    for (int arch : architectures()) *out++ = arch;
    return 0;
}
EXPORT int nvrtcCreateProgram(Program **program, const char *, const char *, int, const char **, const char **) {
    return *program = new Program(), 0;
}
EXPORT int nvrtcDestroyProgram(Program **program) { return delete *program, *program = nullptr, 0; }
EXPORT int nvrtcCompileProgram(Program *program, int count, const char **options) {
    return compile(*program, {options, options + count});
}

// The sizes of the two texts count their NUL.
EXPORT int nvrtcGetProgramLogSize(Program *program, size_t *size) { return *size = program->log.size() + 1, 0; }
EXPORT int nvrtcGetProgramLog(Program *program, char *out) { return strcpy(out, program->log.c_str()), 0; }
EXPORT int nvrtcGetPTXSize(Program *program, size_t *size) { return *size = program->ptx.size() + 1, 0; }
EXPORT int nvrtcGetPTX(Program *program, char *out) { return strcpy(out, program->ptx.c_str()), 0; }
EXPORT int nvrtcGetCUBINSize(Program *program, size_t *size) { return *size = program->cubin.size(), 0; }
EXPORT int nvrtcGetCUBIN(Program *program, char *out) { return program->cubin.copy(out, program->cubin.size()), 0; }
