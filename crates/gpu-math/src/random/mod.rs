//! Random numbers from Philox, whose state is on the device.

use gpu_core::typed::{Enqueue, MutPtr, Pointer};
use gpu_core::{Buffer, Grid, ModuleSpec, Result, Stream};

use crate::element::{Element, Float, module_for_each_element};

static MODULES: [ModuleSpec; 4] = module_for_each_element!("philox.cu");

const THREADS: usize = 256;

/// A sequence of random numbers, from the counter-based generator Philox4x32-10.
///
/// A seed gives the same bits on every backend, for normal values too. The position in the sequence
/// is kept on the device, so each replay of a graph draws new numbers. It is not for cryptography.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// let (mut generator, mut noise) = (gpu_math::Generator::new(&stream, 7)?, stream.alloc::<f32>(100)?);
/// generator.uniform(&stream, &mut noise)?;
/// assert!(stream.download(&noise)?.iter().all(|x| (0.0..1.0).contains(x)));
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias("curandGenerator_t", "hiprandGenerator_t", "rng"))]
#[derive(Debug)]
pub struct Generator {
    /// The seed, the subsequence and the offset.
    state: Buffer<u64>,
}

impl Generator {
    /// Starts the sequence of a seed, on the stream's device. Any of its streams can draw from it.
    /// Create it before a capture, or each replay starts the sequence again.
    ///
    /// # Errors
    /// Those of [`Stream::upload`].
    pub fn new(stream: &Stream, seed: u64) -> Result<Self> {
        Ok(Self { state: stream.upload(&[seed, 0, 0])? })
    }

    /// Moves to any place of any sequence, for graphs that draw from this generator too.
    ///
    /// The seed is Philox's key. The offset is the low half of its counter, and the subsequence the
    /// high half, so each rank of a job can have its own. One counter gives four numbers, or two
    /// `f64`s, and each call starts at a new counter.
    ///
    /// # Errors
    /// Those of [`Stream::upload_into`].
    #[doc(alias("curandSetPseudoRandomGeneratorSeed", "curandSetGeneratorOffset"))]
    pub fn seek(
        &mut self,
        stream: &Stream,
        seed: u64,
        subsequence: u64,
        offset: u64,
    ) -> Result<()> {
        stream.upload_into(&mut self.state, &[seed, subsequence, offset])
    }

    /// Fills `out` with random bits.
    ///
    /// # Errors
    /// Those of a launch, and of compiling the kernels on first use.
    #[doc(alias = "curandGenerate")]
    pub fn bits<'a>(&mut self, on: impl Enqueue, out: impl MutPtr<'a, u32>) -> Result<()> {
        self.draw(on, "bits", Element::F32, out.pointer(), [0.0; 2])
    }

    /// Fills `out` with numbers from 0 up to but not including 1.
    ///
    /// # Errors
    /// As for [`bits`](Self::bits).
    #[doc(alias = "curandGenerateUniform")]
    pub fn uniform<'a, T: Float>(
        &mut self,
        on: impl Enqueue,
        out: impl MutPtr<'a, T>,
    ) -> Result<()> {
        self.draw(on, "uniform", T::ELEMENT, out.pointer(), [0.0; 2])
    }

    /// Fills `out` with normally distributed numbers. They lie within 5.8 deviations of the mean,
    /// or 8.6 for `f64`.
    ///
    /// # Errors
    /// As for [`bits`](Self::bits).
    #[doc(alias("curandGenerateNormal", "randn"))]
    pub fn normal<'a, T: Float>(
        &mut self,
        on: impl Enqueue,
        out: impl MutPtr<'a, T>,
        mean: f64,
        deviation: f64,
    ) -> Result<()> {
        self.draw(on, "normal", T::ELEMENT, out.pointer(), [mean, deviation])
    }

    fn draw(
        &mut self,
        mut on: impl Enqueue,
        name: &str,
        element: Element,
        out: Pointer<'_>,
        [mean, deviation]: [f64; 2],
    ) -> Result<()> {
        let (device, len) = (on.device().clone(), out.bytes() / element.size());
        let counters = len.div_ceil(if element == Element::F64 { 2 } else { 4 });
        if counters == 0 {
            return Ok(());
        }
        let module = device.modules().module(&MODULES[element as usize])?;
        let (fill, advance) = (module.kernel_ref(name)?, module.kernel_ref("advance")?);
        // A GPU's threads each take several counters, which spreads the cost of starting them.
        let most = if device.info().backend == "host" {
            1 << 22
        } else {
            32 * device.info().processors as usize
        };
        let grid = Grid::new(counters.div_ceil(THREADS).min(most), THREADS);
        // SAFETY: each counter's numbers belong to one thread, which checks them against the length.
        // The state has its three words, and one thread changes it, in a launch of its own.
        unsafe {
            on.launch_on(fill, grid, (out, len as u64, &self.state, mean, deviation))?;
            on.launch_on(advance, Grid::new(1, 1), (&mut self.state, counters as u64))
        }
    }
}
