//! The example kernels. `tests/reference/photo.py` also compares them with SciPy and NumPy.

use std::collections::HashSet;

use png::ColorType;

use crate::folder::{Folder, picture};

const MANDELBROT: &str = include_str!("../../../examples/kernels/mandelbrot.cu");
const PHOTO: &str = include_str!("../../../examples/kernels/photo.cu");

const WIDTH: usize = 45;
const HEIGHT: usize = 37;

fn noise(color: ColorType) -> (Folder, Vec<u8>) {
    let len = (WIDTH * HEIGHT * color.samples()) as u32;
    let pixels: Vec<u8> =
        (0..len).map(|i| ((i * i).wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    let folder = Folder::new();
    folder.write("photo.cu", PHOTO);
    folder.write("in.png", picture(WIDTH as u32, HEIGHT as u32, color, &pixels));
    (folder, pixels)
}

#[test]
fn the_mandelbrot_set_is_black_inside_and_coloured_outside() {
    let folder = Folder::new();
    folder.write("m.cu", MANDELBROT);
    folder.run("run m.cu mandelbrot --grid 7,5 --block 16,16 out:u8:75x100x3:m.png i32:100 i32:75");
    let (info, pixels) = folder.read_png("m.png");
    assert_eq!((info.width, info.height, info.color_type), (100, 75, ColorType::Rgb));
    let (colours, _) = pixels.as_chunks::<3>();
    assert!(colours.iter().collect::<HashSet<_>>().len() > 100);
    // The set's area is about 1.507, and each pixel is 0.034 on a side. Its edge is not black.
    let area = colours.iter().filter(|colour| **colour == [0; 3]).count() as f64 * 0.034 * 0.034;
    assert!((1.3..1.55).contains(&area), "{area}");
}

#[test]
fn the_blur_is_a_gaussian_with_mirrored_edges_whatever_the_launch() {
    let mirror =
        |i: isize, n: usize| (if i < 0 { -1 - i } else { i.min(2 * n as isize - 1 - i) }) as usize;
    for (color, launch) in
        [(ColorType::Rgb, "2,2 --block 32,8"), (ColorType::Grayscale, "1 --block 7")]
    {
        let (folder, pixels) = noise(color);
        let channels = color.samples();
        folder.run(&format!(
            "run photo.cu blur --grid {launch} in:in.png out:u8:{HEIGHT}x{WIDTH}x{channels}:out.png \
             i32:{WIDTH} i32:{HEIGHT} i32:{channels} f32:1.5"
        ));
        let (_, blurred) = folder.read_png("out.png");
        assert_eq!(blurred.len(), pixels.len());
        for (index, &level) in blurred.iter().enumerate() {
            let (y, x) = ((index / channels / WIDTH) as isize, (index / channels % WIDTH) as isize);
            let (mut sum, mut total) = (0.0, 0.0);
            for (dy, dx) in (-6..=6).flat_map(|dy| (-6..=6).map(move |dx| (dy, dx))) {
                let weight = (-((dx * dx + dy * dy) as f64) / (2.0 * 1.5 * 1.5)).exp();
                let pixel = mirror(y + dy, HEIGHT) * WIDTH + mirror(x + dx, WIDTH);
                sum += weight * f64::from(pixels[pixel * channels + index % channels]);
                total += weight;
            }
            assert!((f64::from(level) - sum / total).abs() < 0.501, "row {y}, column {x}");
        }
    }
}

#[test]
fn the_histogram_counts_every_level_of_every_channel() {
    let (folder, pixels) = noise(ColorType::Rgba);
    folder.run(&format!(
        "run photo.cu histogram --grid 5 --block 96 in:in.png out:u32:4x256:counts.npy \
         i32:{WIDTH} i32:{HEIGHT} i32:4"
    ));
    let mut expected = vec![0u32; 4 * 256];
    for (index, &level) in pixels.iter().enumerate() {
        expected[index % 4 * 256 + usize::from(level)] += 1;
    }
    assert_eq!(folder.values::<u32>("counts.npy"), expected);
}
