//! Packages of the vendors' libraries, pinned by version and hash, unpacked under `target/vendor`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::workspace;

#[derive(clap::Args)]
pub struct Args {
    library: VendorLibrary,
}

/// A real library that tests can use with no GPU.
#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum VendorLibrary {
    /// NVRTC 11.8
    #[value(name = "nvrtc-11")]
    Nvrtc11,
    /// NVRTC 12.9
    #[value(name = "nvrtc-12")]
    Nvrtc12,
    /// NVRTC 13.0
    #[value(name = "nvrtc-13")]
    Nvrtc13,
    /// The HIP 6.3 runtime
    #[value(name = "hip-6")]
    Hip6,
    /// hipRTC 6.3, which comes with that runtime
    #[value(name = "hiprtc-6")]
    Hiprtc6,
    /// XLA's CPU plug-in for PJRT, from a publisher who is not verified: for tests only
    #[value(name = "pjrt-cpu")]
    PjrtCpu,
}

impl VendorLibrary {
    /// The library's file, downloaded if this is its first use.
    pub fn fetch(self) -> Result<PathBuf> {
        Ok(match self {
            Self::Nvrtc11 => CUDA_11.fetch()?.join("nvidia/cuda_nvrtc/lib/libnvrtc.so.11.2"),
            Self::Nvrtc12 => CUDA_12.fetch()?.join("nvidia/cuda_nvrtc/lib/libnvrtc.so.12"),
            Self::Nvrtc13 => CUDA_13.fetch()?.join("nvidia/cu13/lib/libnvrtc.so.13"),
            Self::Hip6 => ROCM_6.fetch()?.join("lib/libamdhip64.so.6"),
            Self::Hiprtc6 => ROCM_6.fetch()?.join("lib/libhiprtc.so.6"),
            Self::PjrtCpu => XLA_CPU.fetch()?.join("xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"),
        })
    }
}

pub fn run(args: &Args) -> Result<()> {
    println!("{}", args.library.fetch()?.display());
    Ok(())
}

/// Wheels for x86-64 Linux that are unpacked together, each as a requirement and its SHA-256.
pub struct Wheels {
    pub name: &'static str,
    pins: &'static [(&'static str, &'static str)],
}

pub const CUDA_11: Wheels = Wheels {
    name: "cuda-11.8",
    pins: &[
        (
            "nvidia-cuda-runtime-cu11==11.8.89",
            "92d04069a987e1fbc9213f8376d265df0f7bb42617d44f5eda1f496acea7f2d1",
        ),
        (
            "nvidia-cuda-nvrtc-cu11==11.8.89",
            "a8d02f3cba345be56b1ffc3e74d8f61f02bb758dd31b0f20e12277a5a244f756",
        ),
    ],
};

pub const CUDA_12: Wheels = Wheels {
    name: "cuda-12.9",
    pins: &[
        (
            "nvidia-cuda-runtime-cu12==12.9.79",
            "25bba2dfb01d48a9b59ca474a1ac43c6ebf7011f1b0b8cc44f54eb6ac48a96c3",
        ),
        (
            "nvidia-cuda-nvrtc-cu12==12.9.86",
            "210cf05005a447e29214e9ce50851e83fc5f4358df8b453155d5e1918094dcb4",
        ),
    ],
};

pub const CUDA_13: Wheels = Wheels {
    name: "cuda-13.0",
    pins: &[
        (
            "nvidia-cuda-runtime==13.0.96",
            "7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548",
        ),
        (
            "nvidia-cuda-nvrtc==13.0.88",
            "ad9b6d2ead2435f11cbb6868809d2adeeee302e9bb94bcf0539c7a40d80e8575",
        ),
    ],
};

pub const MATH_11: Wheels = Wheels {
    name: "cuda-math-11.8",
    pins: &[
        (
            "nvidia-cublas-cu11==11.11.3.6",
            "60252822adea5d0b10cd990a7dc7bedf7435f30ae40083c7a624a85a43225abc",
        ),
        (
            "nvidia-cufft-cu11==10.9.0.58",
            "e21037259995243cc370dd63c430d77ae9280bedb68d5b5a18226bfc92e5d748",
        ),
    ],
};

pub const MATH_13: Wheels = Wheels {
    name: "cuda-math-13.0",
    pins: &[
        (
            "nvidia-cublas==13.1.0.3",
            "ee8722c1f0145ab246bccb9e452153b5e0515fd094c3678df50b2a0888b8b171",
        ),
        (
            "nvidia-cufft==12.0.0.61",
            "6c44f692dce8fd5ffd3e3df134b6cdb9c2f72d99cf40b62c32dde45eea9ddad3",
        ),
    ],
};

/// Triton's wheels carry HIP's headers and, unlike a distribution's packages, are never replaced.
#[cfg(feature = "bindgen")]
pub const HIP_6: Wheels = Wheels {
    name: "hip-6.1",
    pins: &[("triton==3.2.0", "8d9b215efc1c26fa7eefb9a157915c92d52e000d2bf83e5f69704047e63f125c")],
};

#[cfg(feature = "bindgen")]
pub const HIP_7: Wheels = Wheels {
    name: "hip-7.1",
    pins: &[("triton==3.9.0", "5e52ab4e2f1d64f0ac494c9aa723697b793f81a91c4cae4c36608ca0bc4267bf")],
};

#[cfg(feature = "bindgen")]
pub const NCCL_OLD: Wheels = Wheels {
    name: "nccl-2.18",
    pins: &[(
        "nvidia-nccl-cu12==2.18.3",
        "89cf220910c43e53df992f54f7aa2a35c6d606b077c9ae95b1f17c544d3ad3f3",
    )],
};

#[cfg(feature = "bindgen")]
pub const NCCL_NEW: Wheels = Wheels {
    name: "nccl-2.28",
    pins: &[(
        "nvidia-nccl-cu13==2.28.9",
        "e4553a30f34195f3fa1da02a6da3d6337d28f2003943aa0a3d247bbc25fefc42",
    )],
};

/// It carries PJRT's header, of API 0.115.
#[cfg(feature = "bindgen")]
pub const TENSORFLOW: Wheels = Wheels {
    name: "tensorflow-2.22",
    pins: &[(
        "tensorflow-cpu==2.22.0",
        "364fb2fb3b2273f9489685ecc43372068f388339fbbe15a6637f78e60b253334",
    )],
};

/// API 0.81. jaxlib links its CPU client in, and so is no plug-in.
const XLA_CPU: Wheels = Wheels {
    name: "xla-cpu-0.0.1",
    pins: &[(
        "xla-cpu-pjrt==0.0.1",
        "55837b6b7b47daa717f2d9a5a03563ea0ceaa338d06a81a1e2d3f060d960decc",
    )],
};

impl Wheels {
    /// The folder that the wheels are unpacked in. It appears only once it is whole.
    pub fn fetch(&self) -> Result<PathBuf> {
        let vendor = workspace::target().join("vendor");
        let folder = vendor.join(self.name);
        let line = |(requirement, hash): &(_, _)| format!("{requirement} --hash=sha256:{hash}\n");
        let pins: String = self.pins.iter().map(line).collect();
        if holds(&folder, &pins) {
            return Ok(folder);
        }

        std::fs::create_dir_all(&vendor)?;
        let partial = tempfile::tempdir_in(&vendor)?;
        let requirements = partial.path().join(PINS);
        std::fs::write(&requirements, pins)?;
        let mut pip = Command::new("python3");
        pip.args([
            "-m",
            "pip",
            "install",
            "--quiet",
            "--disable-pip-version-check",
            "--no-compile",
        ])
        .args(["--no-deps", "--require-hashes", "--only-binary=:all:"])
        .args(["--platform=manylinux2014_x86_64", "--platform=manylinux_2_28_x86_64"])
        .args(["--platform=manylinux_2_27_x86_64", "--platform=manylinux_2_18_x86_64"])
        .args(["--python-version=3.12", "--target"])
        .arg(partial.path())
        .arg("--requirement")
        .arg(requirements)
        .env("PIP_ROOT_USER_ACTION", "ignore")
        .stdout(std::io::stderr());
        workspace::run(&mut pip).with_context(|| format!("cannot download {}", self.name))?;
        if folder.exists() {
            std::fs::remove_dir_all(&folder)?;
        }
        std::fs::rename(partial.path(), &folder)?;
        Ok(folder)
    }
}

/// Packages of conda-forge, each as a version and its SHA-256.
pub struct CondaPackages {
    pub name: &'static str,
    /// Whether micromamba adds the system libraries that they need.
    pub has_dependencies: bool,
    pub pins: &'static [(&'static str, &'static str)],
}

/// Unlike Debian's builds, these run on an old glibc.
const ROCM_6: CondaPackages = CondaPackages {
    name: "rocm-6.3",
    has_dependencies: true,
    pins: &[
        (
            "hip-runtime-amd=6.3.3",
            "2260ad5df9703f57b4391cd1189a203113e5804d77849dff1969a42769d89ee9",
        ),
        ("rocm-comgr=6.3.3", "2cd762cd06c2c8cea2d945687165720e90df35a33f48bb833b5a4a925675c22f"),
        ("rocr-runtime=6.3.3", "b6abdc6ddde050d91e6d68e56f8dbbfc08964d13f885796208779080eeba9037"),
        ("libllvm19=19.1.7", "8310e3bf47af086ef9d4434d69139c888e2c13b66d8815d6dc5e7c272a267538"),
    ],
};

pub const POCL: CondaPackages = CondaPackages {
    name: "pocl-7.1",
    has_dependencies: true,
    pins: &[
        ("pocl-cpu=7.1", "3a7b4ae0ced3abe1c845a3e3c6ace64fbc47f8d301e23cec206c849e9d33bb43"),
        (
            "pocl-cpu-minimal=7.1",
            "02f7aac593312f5ba61ff14e8c4370bc53024677c7f6488185307ef763986cb9",
        ),
        ("pocl-core=7.1", "7c0c94136581c07bc4cb7bfe9a9d8152103a4e7efcba7d66cc606dcaab0ebf3d"),
    ],
};

impl CondaPackages {
    /// The folder that they are installed in. Its path is written into them, so it cannot be moved
    /// into place: the list of pins comes last instead.
    pub fn fetch(&self) -> Result<PathBuf> {
        let folder = workspace::target().join("vendor").join(self.name);
        let specs: Vec<_> =
            self.pins.iter().map(|(version, hash)| format!("{version}[sha256={hash}]")).collect();
        let pins = specs.join("\n");
        if holds(&folder, &pins) {
            return Ok(folder);
        }

        if folder.exists() {
            std::fs::remove_dir_all(&folder)?;
        }
        let mut micromamba = Command::new("micromamba");
        micromamba
            .args(["create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge"])
            .args((!self.has_dependencies).then_some("--no-deps"))
            .arg("--prefix")
            .arg(&folder)
            .args(specs)
            .stdout(std::io::stderr());
        workspace::run(&mut micromamba)
            .with_context(|| format!("cannot download {}, which takes micromamba", self.name))?;
        std::fs::write(folder.join(PINS), pins)?;
        Ok(folder)
    }
}

/// A release of a project that has no package with its headers.
#[cfg(feature = "bindgen")]
pub struct Repository {
    pub name: &'static str,
    url: &'static str,
    tag: &'static str,
    commit: &'static str,
}

#[cfg(feature = "bindgen")]
pub const HIPBLAS: Repository = Repository {
    name: "hipblas-6.2",
    url: "https://github.com/ROCm/hipBLAS",
    tag: "rocm-6.2.2",
    commit: "e734acbca0061917e84a8c06b50f0d987ece4a7f",
};

#[cfg(feature = "bindgen")]
pub const HIPFFT: Repository = Repository {
    name: "hipfft-6.2",
    url: "https://github.com/ROCm/hipFFT",
    tag: "rocm-6.2.2",
    commit: "5d19ae2cf4cffe5d5b2beb13e512b6383c8a2ae1",
};

#[cfg(feature = "bindgen")]
impl Repository {
    /// The folder that it is cloned in.
    pub fn fetch(&self) -> Result<PathBuf> {
        let folder = workspace::target().join("vendor").join(self.name);
        if !holds(&folder, self.commit) {
            let mut clone = Command::new("git");
            clone.args([
                "clone",
                "--quiet",
                "--no-checkout",
                "--depth=1",
                "--branch",
                self.tag,
                self.url,
            ]);
            workspace::run(clone.arg(workspace::emptied(folder.clone())?))?;
            workspace::run(Command::new("git").current_dir(&folder).args([
                "checkout",
                "--quiet",
                self.commit,
            ]))?;
            std::fs::write(folder.join(PINS), self.commit)?;
        }
        Ok(folder)
    }
}

/// The file that tells what a folder was made from.
const PINS: &str = "pins.txt";

fn holds(folder: &Path, pins: &str) -> bool {
    std::fs::read_to_string(folder.join(PINS)).is_ok_and(|had| had == pins)
}
