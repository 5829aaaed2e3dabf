//! Runs a program, under the rules that all executables share.

use std::ptr;

use gpu_core::{Error, Result};
use gpu_exec::{ArrayShape, Executable, Fingerprint, Leaf, Operand, Run, Signature};
use pjrt_sys::{PJRT_Buffer, PJRT_ExecuteOptions};

use super::Program;
use crate::calls::args;
use crate::handle::Owned;
use crate::{Buffer, Device, invalid};

impl Executable for Program {
    type Buffer = Buffer;
    type Queue = Device;

    fn signature(&self) -> &Signature {
        &self.interface.signature
    }

    /// A plug-in's buffers have the host's shapes. Its padding shows only in their sizes.
    fn device_shape(&self, host: &ArrayShape) -> Result<ArrayShape> {
        Ok(host.clone())
    }

    /// The padding is known for the shapes in the signature.
    fn size_in_bytes(&self, device: &ArrayShape) -> Result<usize> {
        self.interface.padded.get(device).map_or_else(|| device.byte_len(), |&bytes| Ok(bytes))
    }

    unsafe fn load_and_enqueue(&self, run: &mut Run<'_, '_, Device>) -> Result<()> {
        run.options.queue.expect_own("a program", self.device)?;
        if run.options.allocator.is_some() {
            return Err(Error::unsupported("giving a plug-in an allocator"));
        }
        if run.options.profile.is_some() {
            return Err(Error::unsupported("profiling a plug-in's run"));
        }
        let inputs = self.inputs(run)?;
        let borrowed = (0..inputs.len()).filter(|&input| run.is_borrowed(input));
        let borrowed: Vec<_> = borrowed.map(|input| input as i64).collect();
        let mut outputs = vec![ptr::null_mut(); self.interface.results.len()];

        let mut options = args!(PJRT_ExecuteOptions {
            struct_size: PJRT_ExecuteOptions::STRUCT_SIZE,
            non_donatable_input_indices: borrowed.as_ptr(),
            num_non_donatable_input_indices: borrowed.len(),
        });
        let (input_list, output_list) = (inputs.as_ptr(), outputs.as_mut_ptr());
        let args = args!(PJRT_LoadedExecutable_Execute_Args {
            executable: self.loaded.raw(),
            options: &raw mut options,
            argument_lists: &raw const input_list,
            num_devices: 1,
            num_args: inputs.len(),
            output_lists: &raw const output_list,
        });
        let calls = self.device.calls();
        // SAFETY: `compile` and `deserialize` require the program to be sound for any arguments of
        // its signature, and `Executable::run` has checked their shapes and device. The plug-in
        // does not overwrite the inputs listed in `borrowed`, and `outputs` has an entry for each
        // result.
        unsafe { calls.call("run the program", args) }
            .map_err(|error| error.on_device(self.device))?;

        // An aliased output holds the donated buffer's old handle, which is destroyed here. The
        // plug-in has returned a new handle for the same memory.
        let results = outputs.into_iter().zip(&self.interface.results);
        for (place, (raw, slot)) in run.outputs_mut().iter_mut().zip(results) {
            // SAFETY: the routine's caller owns the output buffers. A null one is left as `None`,
            // which `Executable::run` reports.
            *place = unsafe { Owned::new(calls, raw) }.ok().map(|handle| Buffer {
                handle,
                device: self.device,
                shape: slot.shape.clone(),
                order: slot.order.clone(),
            });
        }
        Ok(())
    }

    /// It covers the source, the signature, the kind of device and the plug-in's versions.
    fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }
}

impl Program {
    fn inputs(&self, run: &Run<'_, '_, Device>) -> Result<Vec<*mut PJRT_Buffer>> {
        let mut inputs = Vec::with_capacity(self.interface.parameters.len());
        for (number, slot) in self.interface.parameters.iter().enumerate() {
            let Operand::Buffer(buffer) = run.operand(Leaf::Input(number))? else {
                return Err(invalid(format!("argument [{number}] is not an array")));
            };
            // A plug-in may compare only sizes, and would then read the array transposed.
            if let (Some(found), Some(wanted)) = (&buffer.order, &slot.order)
                && found != wanted
            {
                let (found, wanted) = (found.axes(), wanted.axes());
                return Err(invalid(format!(
                    "argument [{number}] has its axes in the order {found:?} in memory, from the \
                     fastest, but the program takes {wanted:?}"
                ))
                .with_remedy("export the program with the device's default layouts"));
            }
            inputs.push(buffer.handle.raw());
        }
        Ok(inputs)
    }
}
