//! Lets typed kernels and `gpu-math` take a recorder and its placeholders.

use std::sync::Arc;

use gpu_core::graph::{Call, Step};
use gpu_core::typed::{
    ConstPtr, ConstVoidPtr, Enqueue, LaunchConfig, MutPtr, MutVoidPtr, Pointer, Scalar,
};
use gpu_core::{ArgList, Args, Device, Kernel, Result, Stream};

use super::control::Item;
use super::{Recorder, ScalarValue, Value};
use crate::{Array, Element, Number};

// SAFETY: each method records the step that a stream would enqueue.
unsafe impl Enqueue for &mut Recorder {
    fn device(&self) -> &Device {
        &self.device
    }

    fn state_stream(&mut self) -> Result<Stream> {
        let stream = self.state_stream.take().map_or_else(|| self.device.stream(), Ok)?;
        Ok(self.state_stream.insert(stream).clone())
    }

    unsafe fn launch_on<'a>(
        &mut self,
        kernel: &Kernel,
        config: impl LaunchConfig,
        args: impl Args<'a>,
    ) -> Result<()> {
        let (grid, options) = config.parts();
        // SAFETY: the caller vouches for the kernel in every run.
        unsafe { self.launch_with(kernel, grid, options, args) }
    }

    unsafe fn call_on(
        &mut self,
        call: Arc<dyn Call>,
        pointers: &[Pointer<'_>],
        words: &[u64],
        workspace: usize,
    ) -> Result<()> {
        let mut args = ArgList::new();
        args.extend(pointers.iter().copied());
        args.extend(words.iter().copied());
        let scratch = (workspace > 0).then(|| self.array::<u8>([workspace]));
        args.push(scratch.map_or(Pointer::NULL, MutPtr::pointer));
        self.add(Step::call(&self.device, call, args)?)
    }

    fn require_no_overlap(&mut self) {
        if let Some(Item::Step(step)) = self.steps.last_mut() {
            step.forbids_overlap = true;
        }
    }
}

macro_rules! placeholders {
    ($($name:ident<'a $(, $element:ident)?> by $access:ident;)*) => {$(
        // SAFETY: it is a placeholder for `T`s, marked with the trait's access.
        #[diagnostic::do_not_recommend]
        unsafe impl<'a, T: Element> $name<'a $(, $element)?> for Value<T> {
            fn pointer(self) -> Pointer<'a> {
                Pointer::placeholder(self.$access().0, Array::ALIGNMENT)
            }
        }
    )*};
}

placeholders! {
    ConstPtr<'a, T> by read;
    ConstVoidPtr<'a> by read;
    MutPtr<'a, T> by write;
    MutVoidPtr<'a> by write;
}

// SAFETY: each run brings a `T` for it.
#[diagnostic::do_not_recommend]
unsafe impl<T: Number> Scalar<T> for ScalarValue<T> {}
