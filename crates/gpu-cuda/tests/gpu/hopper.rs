//! Clusters and tensor maps.

use gpu_core::{ErrorKind, Grid, LaunchOptions};
use gpu_cuda::{Cluster, Element, TensorLayout, TensorMap};

use crate::{kernel, stream};

#[test]
#[ignore = "needs an NVIDIA GPU of sm_90 or later"]
fn blocks_of_a_cluster_reach_each_others_shared_memory() {
    let stream = stream();
    let neighbours = kernel(&stream, include_str!("../kernels/groups.cu"), "neighbours");
    let run = |size: u32| {
        let (mut out, options) =
            (stream.zeros::<u32>(64)?, LaunchOptions::new().with(Cluster::new([size, 1, 1])));
        // SAFETY: each block writes its own element.
        unsafe { stream.launch_with(&neighbours, Grid::new(64, 1), &options, (&mut out,)) }?;
        stream.download(&out)
    };
    for size in [0, 3, 64] {
        assert_eq!(run(size).unwrap_err().kind(), ErrorKind::InvalidLaunch, "{size}");
    }
    for size in [1, 2, 8] {
        let expected: Vec<u32> = (0..64).map(|i| i / size * size + (i + 1) % size).collect();
        assert_eq!(run(size).unwrap(), expected);
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU of sm_90 or later"]
fn tensor_maps_copy_a_tile_and_order_their_buffers_between_streams() {
    let (stream, other) = (stream(), stream());
    let copy_tile = kernel(&stream, include_str!("../kernels/tensor_map.cu"), "copy_tile");
    let source = "__global__ void late(float* x) {
        for (long long start = clock64(); clock64() - start < 50000000;) {}
        x[threadIdx.x] = threadIdx.x;
    }";
    let late = kernel(&other, source, "late");
    // The source has 32 rows of 20, padded to 32. The tile hangs over its right edge.
    let (mut x, y) = (other.zeros::<f32>(1024).unwrap(), stream.upload(&[-1.0f32; 1024]).unwrap());
    let padded = TensorLayout::new(Element::F32, &[20, 32], &[16, 8]).strides(&[1, 32]);
    let (dense, y) = (TensorLayout::new(Element::F32, &[32, 32], &[16, 8]), y.into_view());
    let mut to = TensorMap::sharing(&y, &dense).unwrap();

    // SAFETY: each thread writes its own element.
    unsafe { other.launch(&late, Grid::new(1, 1024), (&mut x,)) }.unwrap();
    let from = TensorMap::reading(&x, &padded).unwrap();
    // SAFETY: the kernel loads through `from`, and stores through `to`.
    unsafe { stream.launch(&copy_tile, Grid::new(1, 1), (&mut to, &from, 4, 8)) }.unwrap();
    drop((x, to));

    for (i, got) in other.download(&y).unwrap().into_iter().enumerate() {
        let expected = match (i / 32, i % 32) {
            (4..12, 8..20) => i as f32,
            (4..12, 20..24) => 0.0,
            _ => -1.0,
        };
        assert_eq!(got, expected, "element {i}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU of sm_90 or later"]
fn driver_accepts_each_option_of_a_layout_that_fits_its_memory() {
    use gpu_cuda::{L2Promotion, Swizzle};

    let mut x = stream().alloc::<u16>(1024).unwrap();
    let layout =
        |shape: &[usize]| TensorLayout::new(Element::Bf16, shape, &[16, 2, 2, 2, 2][..shape.len()]);
    for layout in [
        layout(&[1024]),
        layout(&[16, 4, 4, 2, 2]).steps(&[1, 2, 1, 1, 1]).nan_fill(),
        layout(&[64, 16]).swizzle(Swizzle::Bytes32).l2_promotion(L2Promotion::Bytes256),
    ] {
        TensorMap::writing(&mut x, &layout).unwrap();
        let error = TensorMap::reading(x.slice(8..).unwrap(), &layout).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument, "{error}");
    }
}
