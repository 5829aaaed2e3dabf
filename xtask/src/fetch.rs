//! Vendors' own packages, pinned by version and hash, unpacked under `target/vendor`.

use std::path::PathBuf;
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
}

impl VendorLibrary {
    /// The library's file, downloaded if this is its first use.
    pub fn fetch(self) -> Result<PathBuf> {
        Ok(match self {
            Self::Nvrtc11 => CUDA_11.fetch()?.join("nvidia/cuda_nvrtc/lib/libnvrtc.so.11.2"),
            Self::Nvrtc12 => CUDA_12.fetch()?.join("nvidia/cuda_nvrtc/lib/libnvrtc.so.12"),
            Self::Nvrtc13 => CUDA_13.fetch()?.join("nvidia/cu13/lib/libnvrtc.so.13"),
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

impl Wheels {
    /// The folder that the wheels are unpacked in. It appears only once it is whole.
    pub fn fetch(&self) -> Result<PathBuf> {
        let vendor = workspace::target().join("vendor");
        let folder = vendor.join(self.name);
        let line = |(requirement, hash): &(_, _)| format!("{requirement} --hash=sha256:{hash}\n");
        let pins: String = self.pins.iter().map(line).collect();
        if std::fs::read_to_string(folder.join("pins.txt")).is_ok_and(|had| had == pins) {
            return Ok(folder);
        }

        std::fs::create_dir_all(&vendor)?;
        let partial = tempfile::tempdir_in(&vendor)?;
        let requirements = partial.path().join("pins.txt");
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
