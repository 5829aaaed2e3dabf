//! A library that depends on `gpu-core` alone, and an application that picks the backend for it.

mod library {
    use gpu_core::{Grid, ModuleSpec, Result, Stream, View};

    static KERNELS: ModuleSpec = ModuleSpec::from_source(include_str!("kernels/saxpy.cu"));

    /// Clones share their storage.
    #[derive(Clone)]
    pub struct Vector(pub View<f32>);

    impl Vector {
        pub fn plus(&self, other: &Self, stream: &Stream) -> Result<Self> {
            let saxpy = stream.device().modules().kernel(&KERNELS, "saxpy")?;
            let n = self.0.len().min(other.0.len()).min(u32::MAX as usize);
            let mut sum = stream.alloc(n)?;
            stream.copy(&mut sum, self.0.slice(..n)?)?;
            // SAFETY: saxpy touches only the first n elements, and writes only the sum.
            unsafe {
                stream.launch(saxpy, Grid::covering(n), (&mut sum, &other.0, 1.0f32, n as u32))?
            };
            Ok(Self(sum.into_view()))
        }
    }
}

fn main() -> streamexec::Result<()> {
    let stream = streamexec::default_device()?.stream()?;
    let x = library::Vector(stream.upload(&[1.0, 2.0])?.into_view());
    let sum = stream.download(&x.plus(&x.clone(), &stream)?.0)?;
    assert_eq!(sum, [2.0, 4.0]);
    println!("{sum:?}");
    Ok(())
}
