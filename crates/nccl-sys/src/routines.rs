//! The routine list. After changing it, run `cargo xtask bindgen nccl`.

use crate::bindings;

gpu_dylib::routines! {
    /// [NCCL's routines](https://docs.nvidia.com/deeplearning/nccl/user-guide/docs/api.html), or RCCL's.
    ///
    /// The [crate's example](crate) loads this table and calls it.
    pub struct Nccl from bindings;
    required {
        ncclGetVersion,
        ncclGetErrorString,
        ncclGetLastError,
        ncclGetUniqueId,
        ncclCommInitRankConfig,
        ncclCommGetAsyncError,
        ncclCommFinalize,
        ncclCommDestroy,
        ncclCommAbort,
        ncclGroupStart,
        ncclGroupEnd,
        ncclAllReduce,
        ncclReduce,
        ncclBroadcast,
        ncclAllGather,
        ncclReduceScatter,
        ncclSend,
        ncclRecv,
    }
    optional {
        ncclCommSplit,
    }
}
