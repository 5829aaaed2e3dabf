//! The headers and names that show code to be for the host.

/// What stands in for a GPU library's header: the types that kernels beside its calls use.
const LIBRARY_TYPES: &str = "#include <streamexec/library_types.h>\n";

/// The headers that others bring along under nvcc, each with the names that ask for it.
const BROUGHT_ALONG: [(&str, &str); 8] = [
    ("algorithm", "std::min std::max"),
    ("array", "std::array"),
    ("float.h", "FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_MIN DBL_EPSILON"),
    ("limits", "numeric_limits"),
    ("math.h", "std"),
    (
        "streamexec/host_types.h",
        "cudaStream_t cudaEvent_t cudaError_t cudaExtent cudaPos cudaPitchedPtr",
    ),
    ("tuple", "std::tuple"),
    ("utility", "std"),
];

/// Headers of C, C++ and the operating systems that have nothing for a kernel, without any `.h`.
const SYSTEM: &str = "any atomic barrier bit bitset cctype cerrno cfenv charconv chrono clocale codecvt \
    complex concepts condition_variable conio csetjmp csignal cstdarg ctime ctype cwchar deque direct \
    dirent dlfcn errno exception execinfo execution fcntl fenv filesystem format forward_list fstream \
    functional future getopt glob immintrin intrin io iomanip ios iosfwd iostream istream iterator \
    libgen list locale malloc map memory mutex new numbers numeric omp optional ostream poll process \
    pthread queue random ranges ratio regex sched semaphore set setjmp shared_mutex signal span spawn \
    sstream stack stdarg stdexcept streambuf string string_view strings syslog system_error tchar \
    termios thread time tuple typeindex typeinfo unistd unordered_map unordered_set valarray variant \
    vector wchar windows winsock2 x86intrin xmmintrin emmintrin mpi Python jni mex png zlib";

/// How the names of other host libraries' headers start.
const HOST_LIBRARIES: &str = "sys/ arpa/ net/ netinet/ linux/ GL/ GLES GLFW/ GLUT/ EGL/ OpenGL/ X11/ \
    vulkan/ SDL d3d dxgi boost/ opencv gtest/ gmock/ benchmark/ catch2/ fmt/ glog/ gflags/ spdlog/ \
    nlohmann/ pybind11/ nanobind/ numpy/ nvtx nvToolsExt nvml nvrtc nvsci cupti roctracer/ rocm_smi/";

/// How the names of GPU libraries' headers start, whose functions the host calls.
const GPU_LIBRARIES: &str = "cublas cudnn cufft cusparse cusolver cutensor curand.h nccl npp nvjpeg \
    NvInfer cufile cuda_profiler_api cudaProfiler cudaTypedefs cuda_occupancy cuda_gl_ cuda_egl_ \
    cuda_d3d cudaGL cudaEGL hipblas hipfft hipsparse hipsolver hiprand/hiprand.h rocblas rocfft \
    rocsparse rocsolver rccl miopen hip/hiprtc hip/hip_gl_ hip/hip_ext hip/hip_version hip/hip_runtime_api driver_types.h driver_functions.h builtin_types.h channel_descriptor.h \
    torch/ ATen/ c10/ THC/ thrust/ \
    cub/device/ hipcub/device/ rocprim/device/";

/// Whether a header is known to be for the host alone.
pub(crate) fn is_host_header(name: &str) -> bool {
    stand_in(name, |_| false).is_some()
}

/// The text that replaces `name`, if that is for the host alone. `is_used` tells whether kernels
/// name something like `std::complex` or `thrust::`, whose header must then stay.
pub(super) fn stand_in(name: &str, is_used: impl Fn(&str) -> bool) -> Option<&'static str> {
    let starts = |list: &str| list.split(' ').any(|start| name.starts_with(start));
    let stem = name.strip_suffix(".h").unwrap_or(name);
    if SYSTEM.split(' ').any(|known| known.eq_ignore_ascii_case(stem)) || starts(HOST_LIBRARIES) {
        return (!is_used(stem)).then_some("");
    }
    (starts(GPU_LIBRARIES) && !(name.starts_with("thrust/") && is_used("thrust")))
        .then_some(LIBRARY_TYPES)
}

/// What comes before a device view. `is_used` tells whether its code has a word.
pub(super) fn prologue(is_used: impl Fn(&str) -> bool) -> String {
    let is_wanted = |names: &str| names.split(' ').any(|name| name.split("::").all(&is_used));
    let wanted =
        BROUGHT_ALONG.iter().filter(|(_, names)| is_wanted(names)).map(|(header, _)| *header);
    let lines = ["cuda_runtime.h", "assert.h", "stdint.h"].into_iter().chain(wanted);
    lines.map(|header| format!("#include <{header}>\n")).collect::<String>() + "#line 1\n"
}

/// Whether only host code can use `word`. `scope` is what comes before `::`, if anything does.
pub(super) fn is_host_word(word: &[u8], scope: &[u8]) -> bool {
    const STD: &str = "string vector map unordered_map set list deque ostream istream ifstream ofstream \
        stringstream ostringstream unique_ptr shared_ptr function chrono thread mutex mt19937 \
        random_device runtime_error to_string sort filesystem";
    const RUNTIMES: [&[u8]; 10] = [
        b"cuda",
        b"hip",
        b"cublas",
        b"cudnn",
        b"cufft",
        b"cusparse",
        b"cusolver",
        b"nccl",
        b"nvtx",
        b"glut",
    ];
    const FOR_KERNELS: [&[u8]; 4] =
        [b"hipThreadIdx", b"hipBlock", b"hipGridDim", b"cudaTextureObject"];
    let is_call = |start: &&[u8]| {
        word.strip_prefix(*start).and_then(<[u8]>::first).is_some_and(u8::is_ascii_uppercase)
    };
    matches!(scope, b"torch" | b"at" | b"c10" | b"pybind11" | b"cv")
        || scope == b"std" && STD.split(' ').any(|name| name.as_bytes() == word)
        || scope == b"thrust" && word.ends_with(b"_vector")
        || RUNTIMES.iter().any(is_call) && !FOR_KERNELS.iter().any(|start| word.starts_with(start))
        || [&b"MPI_"[..], b"omp_", b"TORCH_", b"PYBIND11_", b"pthread_"]
            .iter()
            .any(|it| word.starts_with(it))
        || matches!(
            word,
            b"<<<"
                | b"throw"
                | b"try"
                | b"cout"
                | b"cerr"
                | b"ostream"
                | b"stdout"
                | b"stderr"
                | b"FILE"
                | b"fprintf"
                | b"sprintf"
                | b"snprintf"
                | b"fopen"
                | b"puts"
                | b"exit"
                | b"abort"
                | b"rand"
                | b"srand"
                | b"atoi"
                | b"getenv"
                | b"calloc"
                | b"strlen"
                | b"strcmp"
                | b"gettimeofday"
                | b"clock_gettime"
                | b"CUresult"
                | b"CUstream"
        )
}
