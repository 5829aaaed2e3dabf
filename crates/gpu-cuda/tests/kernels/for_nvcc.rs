// The conformance suite's sources that are written for nvcc, each with its number of kernels.
[
    (include_str!("../../../gpu-conformance/src/language/guards.cu"), 1),
    (include_str!("../../../gpu-conformance/src/language/host_code.cu"), 3),
    (include_str!("../../../gpu-conformance/src/language/libraries/cub.cu"), 5),
    (include_str!("../../../gpu-conformance/src/language/libraries/groups.cu"), 2),
    (include_str!("../../../gpu-conformance/src/language/libraries/libcudacxx.cu"), 4),
    (include_str!("../../../gpu-conformance/src/language/libraries/random.cu"), 3),
    (include_str!("../../../gpu-conformance/src/language/libraries/wmma.cu"), 8),
]
