//! The host's time to queue a kernel through the C ABI.

use std::ffi::{CStr, c_void};
use std::hint::black_box;
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use streamexec_c::{context, mlir, tf};

use super::launch::{LEN, REPEATS, driver};
use crate::contest::time;
use crate::peers::Gpu;
use crate::{Contest, Entrant, Judge, Target};

const NAME: &CStr = c"add";

pub(super) fn measure(gpu: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    let mut contest = |work: &str, ours: &mut dyn FnMut() -> _| {
        judge.contest(Contest {
            work: format!("Enqueue through `{work}`"),
            repeats: REPEATS,
            rounds: 401,
            bytes: None,
            target: Target::Time(1.05),
            entrants: vec![Entrant::new("streamexec", ours), driver(&gpu.bare)?],
        })
    };
    let buffers =
        [(); 3].map(|()| gpu.bare.alloc(4 * LEN)).into_iter().collect::<Result<Vec<_>>>()?;
    let params: Vec<*const c_void> =
        buffers.iter().map(|at| std::ptr::from_ref(at).cast()).collect();
    let (image, threads, params) = (gpu.cubin.as_ptr().cast(), LEN as isize, params.as_ptr());

    // SAFETY: the image is the compiler's, each handle is used between its making and its end, and
    // the kernel has a thread for each element.
    unsafe {
        let mut context = null_mut();
        ensure!(context::streamexec_context_create(c"cuda:0".as_ptr(), &mut context) == 0);
        let launch = tf::_mlir_ciface_tf_launch_kernel;
        contest("_mlir_ciface_tf_launch_kernel", &mut || {
            let time = time(REPEATS, || {
                launch(context, image, black_box(NAME.as_ptr()), 1, 1, 1, threads, 1, 1, params);
                Ok(())
            })?;
            ensure!(context::streamexec_context_synchronize(context) == 0, "a launch failed");
            Ok(time)
        })?;
        context::streamexec_context_destroy(context);

        let (module, stream) =
            (mlir::mgpuModuleLoad(image, gpu.cubin.len()), mlir::mgpuStreamCreate());
        contest("mgpuModuleGetFunction` and `mgpuLaunchKernel", &mut || {
            let time = time(REPEATS, || {
                let add = mlir::mgpuModuleGetFunction(module, black_box(NAME.as_ptr()));
                mlir::mgpuLaunchKernel(add, 1, 1, 1, threads, 1, 1, 0, stream, params, null(), 3);
                Ok(())
            })?;
            mlir::mgpuStreamSynchronize(stream);
            ensure!(streamexec_c::streamexec_last_error().is_null(), "a launch failed");
            Ok(time)
        })?;
        mlir::mgpuStreamDestroy(stream);
        mlir::mgpuModuleUnload(module);
    }
    Ok(())
}
