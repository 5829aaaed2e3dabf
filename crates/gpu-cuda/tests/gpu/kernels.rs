//! PTX, shared memory and groups, which NVIDIA's driver treats in its own way.

use gpu_core::{ErrorKind, Grid, Image, LaunchOptions};

use crate::{kernel, stream};

const GROUPS: &str = include_str!("../kernels/groups.cu");

const PTX: &str = "\
.version 7.0
.target sm_52
.address_size 64
.visible .entry set(.param .u64 to, .param .f32 value)
{
    .reg .b64 %a;
    .reg .f32 %v;
    ld.param.u64 %a, [to];
    ld.param.f32 %v, [value];
    st.f32 [%a], %v;
    ret;
}";

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn ptx_loads_however_it_was_saved_and_its_signature_is_checked() {
    let stream = stream();
    let saved = format!("\u{feff}// größe\r\n{}\r\n", PTX.replace('\n', "\r\n"));
    for text in [PTX, &format!("{PTX}\0"), &saved] {
        // SAFETY: it is whole PTX.
        let set =
            unsafe { stream.device().load(&Image::new(text)) }.unwrap().kernel("set").unwrap();
        let mut x = stream.zeros::<f32>(1).unwrap();
        // SAFETY: the kernel writes the one element, and the second launch is refused.
        let refused = unsafe {
            stream.launch(&set, Grid::new(1, 1), (&mut x, 2.5f32)).unwrap();
            stream.launch(&set, Grid::new(1, 1), (&mut x, 2.5f64)).unwrap_err()
        };
        assert_eq!(refused.kind(), ErrorKind::InvalidLaunch);
        assert_eq!(stream.download(&x).unwrap(), [2.5]);
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn ptx_that_the_driver_refuses_gives_its_log() {
    let stream = stream();
    for (text, cause) in
        [(PTX.replace("ret;", "nonsense;"), "nonsense"), (PTX.replace("7.0", "99.9"), "99.9")]
    {
        // SAFETY: it is whole PTX.
        let error = unsafe { stream.device().load(&Image::new(text)) }.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidImage, "{error}");
        assert!(error.message().contains(cause), "{error}");
    }
    stream.synchronize().unwrap();
}

#[test]
#[ignore = "needs an NVIDIA GPU of sm_70 or later"]
fn all_shared_memory_is_usable_with_no_set_up() {
    let stream = stream();
    let source = "__global__ void reverse(unsigned* out, unsigned n) {
        __shared__ unsigned fixed[256];
        extern __shared__ unsigned dynamic[];
        fixed[threadIdx.x] = 1;
        for (unsigned i = threadIdx.x; i < n; i += 256) dynamic[i] = i;
        __syncthreads();
        for (unsigned i = threadIdx.x; i < n; i += 256) out[i] = dynamic[n - 1 - i] + fixed[~i % 256];
    }";
    let reverse = kernel(&stream, source, "reverse");
    let bytes = reverse.info().max_dynamic_shared_memory;
    assert!(bytes > 48 << 10 && bytes + 1024 == stream.device().info().max_shared_memory);
    let (n, grid) = (bytes / 4, Grid::new(1, 256));
    let mut out = stream.zeros::<u32>(n as usize).unwrap();
    // SAFETY: both arrays hold n elements, and the second launch is refused.
    let refused = unsafe {
        stream.launch(&reverse, grid.shared_memory(bytes as usize), (&mut out, n)).unwrap();
        stream.launch(&reverse, grid.shared_memory(bytes as usize + 1), (&mut out, n)).unwrap_err()
    };
    assert_eq!(refused.kind(), ErrorKind::InvalidLaunch);
    assert!(stream.download(&out).unwrap().into_iter().eq((1..=n).rev()));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn built_in_tiles_reduce_scan_shuffle_and_vote() {
    let stream = stream();
    let mut out = stream.zeros::<[u32; 8]>(48).unwrap();
    // SAFETY: each of the 48 threads writes its own element.
    unsafe { stream.launch(&kernel(&stream, GROUPS, "tiles"), Grid::new(1, [12, 4]), (&mut out,)) }
        .unwrap();
    for (i, got) in (0..).zip(stream.download(&out).unwrap()) {
        let (tile, rank) = (i / 8, i % 8);
        let collective = [64 * tile + 28, 2 * rank, 8 * tile + 3, tile % 2 * 2];
        let places = [600 + tile, 4800 + i, 400 + i % 4, u32::from(i % 3 == 0)];
        assert_eq!(got[..], [collective, places].concat(), "thread {i}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn built_in_grid_barrier_holds_over_many_rounds_and_launches() {
    let stream = stream();
    let (rotate, options) = (kernel(&stream, GROUPS, "rotate"), LaunchOptions::new().cooperative());
    let blocks = rotate.occupancy(128, 0).unwrap() * stream.device().info().processors;
    let mut expected: Vec<u32> = (0..blocks * 128).collect();
    let mut x = stream.upload(&expected).unwrap();
    // SAFETY: each thread has an element, and the grid that has not is refused.
    let mut launch = |blocks: u32| unsafe {
        stream.launch_with(&rotate, Grid::new(blocks, 128), &options, (&mut x, 50u32))
    };
    launch(blocks).unwrap();
    launch(blocks).unwrap();
    assert_eq!(launch(blocks + 1).unwrap_err().kind(), ErrorKind::InvalidLaunch);
    expected.rotate_left((100 % blocks * 128) as usize);
    assert!(stream.download(&x).unwrap() == expected);
}
