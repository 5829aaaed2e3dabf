//! Executables that are recorded from launches, copies and fills.

mod arena;
mod control;
mod link;
mod order;
mod recorder;
mod typed;
mod value;

use gpu_core::graph::Template;
use gpu_core::{ArgList, Device, Result, Stream};
pub use recorder::Recorder;
use smallvec::SmallVec;
pub use value::{AnyValue, ScalarValue, Table, Use, Value};

use crate::{Array, ArrayShape, Executable, Fingerprint, Leaf, Operand, Profile, Run, Signature};

/// An [`Executable`] made by a [`Recorder`]. It runs as a graph, in which independent steps
/// overlap. Several threads can run it at once.
///
/// ```
/// use gpu_exec::Recorder;
///
/// # let device = gpu_host::new_device()?;
/// let mut recorder = Recorder::new(&device);
/// let [a, b, c] = [(); 3].map(|()| recorder.array::<u32>([64]));
/// recorder.fill(a, 1)?;
/// recorder.fill(b, 2)?;
/// recorder.copy(c, a)?;
/// let program = recorder.finish((), (b, c), &[])?;
///
/// // The copy waits only for the first fill, and `a` is the only temporary.
/// let dependencies: Vec<_> = program.steps().map(|(_, after)| after.to_vec()).collect();
/// assert_eq!(dependencies, [vec![], vec![], vec![0]]);
/// assert_eq!(program.arena_bytes(), 256);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias("CUgraphExec", "hipGraphExec_t"))]
#[derive(Debug)]
pub struct Recorded {
    signature: Signature,
    /// Each run fills its placeholders from this list: the inputs, the outputs, the tables, and
    /// last the arena.
    template: Template,
    arena: usize,
    fingerprint: Fingerprint,
}

impl Recorded {
    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        self.template.device()
    }

    /// The bytes that each run allocates for all its temporaries.
    pub fn arena_bytes(&self) -> usize {
        self.arena
    }

    /// Describes the steps in Graphviz's language. Each has its kernel's name, and each edge the
    /// memory that makes one step wait for the other.
    #[doc(alias = "cuGraphDebugDotPrint", alias = "graphviz")]
    pub fn to_dot(&self) -> String {
        let Signature { inputs, outputs, .. } = &self.signature;
        self.template.to_dot(&|slot| match (slot as usize).checked_sub(inputs.len()) {
            None => format!("argument {slot}"),
            Some(result) if result < outputs.len() => format!("result {result}"),
            Some(_) => "temporaries".into(),
        })
    }

    /// Each step's name, with the indices of the steps that it waits for.
    pub fn steps(&self) -> impl ExactSizeIterator<Item = (&str, &[usize])> {
        self.template.steps().map(|(step, after)| (step.name(), after))
    }
}

impl Executable for Recorded {
    type Buffer = Array;
    type Queue = Stream;

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn device_shape(&self, host: &ArrayShape) -> Result<ArrayShape> {
        Ok(host.clone())
    }

    fn size_in_bytes(&self, device: &ArrayShape) -> Result<usize> {
        device.byte_len()
    }

    unsafe fn load_and_enqueue(&self, run: &mut Run<'_, '_, Stream>) -> Result<()> {
        let (stream, profile) = (run.options.queue, run.options.profile.take());
        let shape = ArrayShape::of::<u8>([self.arena]);
        let arena = || Array::alloc(stream, &shape, run.options.allocator.as_ref());
        let arena = (self.arena > 0).then(arena).transpose()?;

        let (mut slots, mut memory) = (SmallVec::<[u64; 32]>::new(), ArgList::new());
        let inputs = (0..self.signature.inputs.len()).map(Leaf::Input);
        for leaf in inputs.chain((0..self.signature.outputs.len()).map(Leaf::Output)) {
            let operand = run.operand(leaf)?;
            slots.push(operand.word());
            match (leaf, operand) {
                (Leaf::Input(_), Operand::Buffer(array)) => memory.reads(&array.bytes),
                (Leaf::Output(_), Operand::Buffer(array)) => memory.writes(array.bytes.write()),
                (_, Operand::Scalar(_)) => continue,
            };
        }
        let (tables, nested) = run.tables();
        slots.extend(tables.iter().map(|table| table.address().0));
        tables.iter().chain(nested).for_each(|table| _ = memory.reads(&table.bytes));
        slots.push(arena.as_ref().map_or(0, |arena| arena.address().0));
        arena.iter().for_each(|arena| _ = memory.writes(arena.bytes.write()));

        // SAFETY: `Recorder::launch` requires each step to be sound for any arrays of these shapes
        // and any scalars in these ranges, and `Executable::run` has checked both. Steps write only
        // the outputs and the arena, which nothing else refers to, and the graph's edges order
        // every conflicting pair of steps.
        unsafe {
            let Some(profile) = profile else { return self.template.run(stream, &slots, &memory) };
            stream.claim(&memory)?;
            let timer = stream.timer()?;
            let steps = self.template.run_timed(stream, &slots, &memory)?;
            let names = self.steps().map(|(name, _)| name.to_owned());
            *profile = Profile::new(timer.stop()?, names.zip(steps).collect());
        }
        Ok(())
    }

    fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }
}
