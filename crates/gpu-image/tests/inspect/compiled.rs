//! What the compilers made of `kernels.cu`.

use gpu_image::ParamKind::{Bytes, Float, Integer, Pointer};
use gpu_image::{Code, Format, Param, inspect};

use crate::{fixture, fixtures};

fn only(name: &str) -> Code {
    let mut contents = inspect(&fixture(name)).unwrap();
    assert_eq!(contents.images.len(), 1);
    assert_eq!(contents.format, contents.images[0].format);
    contents.images.remove(0)
}

fn params<T>(code: &Code, symbol: &str, field: fn(&Param) -> T) -> Vec<T> {
    let kernel = code.kernels.iter().find(|kernel| kernel.symbol == symbol).unwrap();
    kernel.params.as_ref().unwrap().iter().map(field).collect()
}

fn layout(code: &Code, symbol: &str) -> Vec<(u32, u32)> {
    params(code, symbol, |param| (param.offset, param.size))
}

#[test]
fn format_and_target_are_told_for_every_toolkit() {
    for (name, format, target) in [
        ("11.8-sm_52.cubin", Format::Cubin, "sm_52"),
        ("11.8-sm_90.ptx", Format::Ptx, "sm_90"),
        ("12.9-sm_90.cubin", Format::Cubin, "sm_90"),
        ("12.9-sm_90a.cubin", Format::Cubin, "sm_90a"),
        ("12.9-sm_100a.cubin", Format::Cubin, "sm_100a"),
        ("13.0-sm_90a.cubin", Format::Cubin, "sm_90a"),
        ("13.5-sm_90.cubin", Format::Cubin, "sm_90"),
        ("13.5-sm_120-large.cubin", Format::Cubin, "sm_120"),
        ("13.5-sm_100f-debug.ptx", Format::Ptx, "sm_100f"),
        ("gfx90a-v4.hsaco", Format::CodeObject, "gfx90a:sramecc+:xnack-"),
        ("gfx1100-v5.hsaco", Format::CodeObject, "gfx1100"),
    ] {
        let code = only(name);
        assert_eq!((code.format, code.target.as_str()), (format, target), "{name}");
    }
}

#[test]
fn every_compiler_gives_the_kernels_and_variables_of_the_source() {
    for (name, _) in fixtures(&[".ptx", ".cubin", ".hsaco"]) {
        let code = only(&name);
        let mut kernels: Vec<_> = code.kernels.iter().map(|k| k.symbol.as_str()).collect();
        kernels.retain(|symbol| !["large", "shared"].contains(symbol));
        kernels.sort_unstable();
        assert_eq!(kernels, ["_Z7mangledPi", "empty", "mixed"], "{name}");
        assert_eq!(layout(&code, "empty"), [], "{name}");
        let mixed = [(0, 1), (16, 16), (32, 4), (40, 8), (48, 4), (56, 8), (64, 2)];
        assert_eq!(layout(&code, "mixed"), mixed, "{name}");
        let globals: Vec<_> = code.globals.iter().map(|g| (g.symbol.as_str(), g.size)).collect();
        assert_eq!(globals, [("table", 16), ("counter", 8)], "{name}");
    }
}

#[test]
fn hidden_arguments_are_left_out() {
    assert!(fixture("gfx1100-v5.hsaco").windows(7).any(|window| window == b"hidden_"));
    assert_eq!(layout(&only("gfx1100-v5.hsaco"), "_Z7mangledPi"), [(0, 8)]);
}

#[test]
fn parameters_beyond_four_kibibytes_are_read() {
    let code = only("13.5-sm_120-large.cubin");
    assert_eq!(layout(&code, "large"), [(0, 1), (4, 20_000), (20_008, 8)]);
    assert_eq!(params(&code, "large", |param| param.kind), [Bytes, Bytes, Pointer]);
}

#[test]
fn kind_is_claimed_only_where_the_format_tells_it() {
    let only_pointer = [Bytes, Bytes, Bytes, Pointer, Bytes, Bytes, Bytes];
    for (name, kinds) in [
        ("11.8-sm_90.ptx", [Integer, Bytes, Integer, Bytes, Float, Float, Integer]),
        ("12.9-sm_90.cubin", [Bytes; 7]),
        ("12.9-sm_100a.cubin", only_pointer),
        ("gfx1100-v5.hsaco", only_pointer),
    ] {
        assert_eq!(params(&only(name), "mixed", |param| param.kind), kinds, "{name}");
    }
}

#[test]
fn parameters_in_an_unknown_encoding_are_unknown_rather_than_absent() {
    let mut bytes = fixture("13.5-sm_90.cubin");
    for at in 0..bytes.len() - 4 {
        if bytes[at..at + 4] == [4, 0x17, 12, 0] {
            bytes[at + 1] = 0xee;
        }
    }
    for kernel in &inspect(&bytes).unwrap().images[0].kernels {
        assert_eq!(kernel.params.is_some(), kernel.symbol == "empty");
    }
}

#[test]
fn containers_give_what_went_into_them() {
    let nvidia = (Format::Fatbin, [only("13.0-sm_90a.cubin"), only("11.8-sm_90.ptx")]);
    let amd = (Format::OffloadBundle, [only("gfx90a-v4.hsaco"), only("gfx1100-v5.hsaco")]);
    let mut cases = vec![("none.fatbin", &nvidia), ("plain.bundle", &amd)];
    if cfg!(feature = "decompress") {
        cases.extend([("speed.fatbin", &nvidia), ("size.fatbin", &nvidia)]);
        cases.extend([("v2.bundle", &amd), ("v3.bundle", &amd)]);
    }
    for (name, (format, images)) in cases {
        let contents = inspect(&fixture(name)).unwrap();
        assert_eq!((contents.format, &contents.images[..]), (*format, &images[..]), "{name}");
    }
}

#[test]
#[cfg(feature = "decompress")]
fn first_version_of_compressed_bundles_is_read_with_zlib() {
    let plain = fixture("plain.bundle");
    let packed = miniz_oxide::deflate::compress_to_vec_zlib(&plain, 6);
    let len = u32::try_from(plain.len()).unwrap().to_le_bytes();
    let bundle = [b"CCOB\x01\0\0\0", &len[..], &[0; 8], &packed].concat();
    assert_eq!(inspect(&bundle).unwrap(), inspect(&plain).unwrap());
    assert!(inspect(&bundle[..bundle.len() - 1]).is_err());
}

#[test]
#[cfg(not(feature = "decompress"))]
fn compressed_code_is_opaque_without_the_feature() {
    for (name, targets) in [("size.fatbin", &["sm_90a", "sm_90"][..]), ("v3.bundle", &[""])] {
        let images = inspect(&fixture(name)).unwrap().images;
        assert!(images.iter().all(|code| code.format == Format::Opaque && code.kernels.is_empty()));
        assert_eq!(images.iter().map(|code| code.target.as_str()).collect::<Vec<_>>(), targets);
    }
}
