//! One loaded hipRTC, with the comgr that it compiles with.

use std::ffi::CString;
use std::fmt;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use gpu_backend_kit::{Job, ResultCode, Rtc};
use gpu_core::{ErrorKind, Image, Result};
use gpu_dylib::{Environment, Library};
use hip_sys::comgr::{ActionInfo, Comgr};
use hip_sys::hiprtc::{self, Hiprtc, hiprtcResult};

use super::Target;

/// Neither library is ever unloaded: hipRTC keeps its own reference to comgr, and LLVM in that
/// cannot be started twice.
pub(super) struct Installation {
    table: ManuallyDrop<Hiprtc>,
    file: PathBuf,
    /// Held so that hipRTC's own request for it, by bare name, finds it loaded.
    comgr: ManuallyDrop<Comgr>,
}

impl Installation {
    pub fn load(environment: &Environment, file: &Path) -> Result<Self, String> {
        // SAFETY: a file with hipRTC's name in the system's or the user's own folders is trusted to
        // be hipRTC, as it is by every HIP program.
        let table = unsafe { Library::open(file).and_then(|file| Hiprtc::from_library(file)) };
        let table = table.map_err(|error| error.to_string())?;
        let file = table.path().unwrap_or(file).to_owned();
        if let Some((major @ ..6, _)) = hiprtc::release_of(&file) {
            return Err(format!("it is from ROCm {major}, which is older than ROCm 6"));
        }
        let comgr = hiprtc::comgr_for(environment, &file)
            // SAFETY: it is part of the installation that is trusted above.
            .find(|comgr| unsafe { Comgr::from_library(Library::open(comgr)?) })
            .map_err(|tried| tried.to_string())?;
        Ok(Self { table: ManuallyDrop::new(table), file, comgr: ManuallyDrop::new(comgr) })
    }

    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        [Some(&*self.file), self.comgr.path()].into_iter().flatten().map(Path::to_owned)
    }

    /// Whether the processor and each feature are known. hipRTC 6.3 crashes on a target that is not.
    pub fn knows(&self, target: &Target) -> bool {
        let Ok(name) = CString::new(format!("amdgcn-amd-amdhsa--{target}")) else { return false };
        let (comgr, mut info) = (&self.comgr, ActionInfo::default());
        // SAFETY: the first writes one handle, which is used only if it succeeds, and then released.
        unsafe {
            if (comgr.amd_comgr_create_action_info)(&mut info) != 0 {
                return false;
            }
            let status = (comgr.amd_comgr_action_info_set_isa_name)(info, name.as_ptr());
            (comgr.amd_comgr_destroy_action_info)(info);
            status == 0
        }
    }

    pub fn run(&self, job: &Job<'_>) -> Result<Image> {
        let table = &self.table;
        let rtc = Rtc {
            name: "hipRTC",
            explain,
            list: <*const _>::cast_mut,
            create: table.hiprtcCreateProgram,
            destroy: table.hiprtcDestroyProgram,
            compile: table.hiprtcCompileProgram,
            log: (table.hiprtcGetProgramLogSize, table.hiprtcGetProgramLog),
            code: (table.hiprtcGetCodeSize, table.hiprtcGetCode),
            add_name: table.hiprtcAddNameExpression().ok(),
            lowered_name: table.hiprtcGetLoweredName().ok(),
        };
        // SAFETY: the routines are those of one hipRTC, which stays loaded.
        unsafe { job.run(&rtc) }
    }
}

fn explain(code: hiprtcResult) -> Option<ResultCode> {
    let kind = match code {
        hiprtcResult::HIPRTC_SUCCESS => return None,
        hiprtcResult::HIPRTC_ERROR_INVALID_OPTION => ErrorKind::InvalidArgument,
        hiprtcResult::HIPRTC_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        _ => ErrorKind::Compile,
    };
    let name = code.name().unwrap_or("an unknown hipRTC error");
    Some(ResultCode::new(name, code.0, kind))
}

impl fmt::Display for Installation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match hiprtc::release_of(&self.file) {
            Some((major, Some(minor))) => write!(f, "hipRTC {major}.{minor}"),
            Some((major, None)) => write!(f, "hipRTC {major}"),
            None => f.write_str("hipRTC"),
        }?;
        let comgr = self.comgr.path().unwrap_or(Path::new(""));
        write!(f, ", {}, with {}", self.file.display(), comgr.display())
    }
}
