//! Graphs, and the driver's capture.

use std::ptr::null_mut;

use cuda_driver_sys::driver::{
    CUDA_KERNEL_NODE_PARAMS_v1, CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS, CUgraphNode, CUmemorytype,
    CUstreamCaptureMode, Driver as Table,
};
use gpu_core::backend::{
    Pattern, RawGraph, RawGraphs, RawInstance, RawLaunch, RawNode, RawStream, RawWork,
};
use gpu_core::{DevicePtr, Error, Result};

use super::CudaDevice;

/// Calls an optional routine in the device's context.
macro_rules! call {
    ($device:ident, $what:literal, $routine:ident($($arg:expr),*)) => {
        $device.driver().optional("a graph", Table::$routine).and_then(|routine| {
            // SAFETY: the trait's caller vouches for the handles and the work, and each pointer is
            // to a local value of the right type.
            $device.context.call($what, |_| unsafe { routine($($arg),*) })
        })
    };
}

// SAFETY: the driver copies a node's parameters, and an update reaches only later launches.
unsafe impl RawGraphs for CudaDevice {
    unsafe fn create_graph(&self) -> Result<RawGraph> {
        let mut graph = null_mut();
        call!(self, "make a graph", cuGraphCreate(&mut graph, 0))?;
        Ok(RawGraph::from_ptr(graph))
    }

    unsafe fn destroy_graph(&self, graph: RawGraph) -> Result<()> {
        call!(self, "destroy a graph", cuGraphDestroy(graph.as_ptr()))
    }

    unsafe fn add_node(
        &self,
        graph: RawGraph,
        work: &RawWork<'_>,
        after: &[RawNode],
    ) -> Result<RawNode> {
        let after: Vec<CUgraphNode> = after.iter().map(|node| node.as_ptr()).collect();
        let (mut node, graph, context) = (null_mut(), graph.as_ptr(), self.context.handle);
        let (out, count, after) = (&raw mut node, after.len(), after.as_ptr());
        match *work {
            RawWork::Launch(ref launch) => {
                // SAFETY: the kernel is live.
                let attributes = unsafe { self.attributes(launch) }?;
                let launch = kernel(launch);
                call!(
                    self,
                    "add a kernel",
                    cuGraphAddKernelNode(out, graph, after, count, &launch)
                )?;
                attributes.iter().try_for_each(|it| {
                    call!(
                        self,
                        "set a launch option",
                        cuGraphKernelNodeSetAttribute(node, it.id, &it.value)
                    )
                })
            }
            RawWork::Copy { to, from, len } => {
                let copy = copy(to, from, len);
                call!(
                    self,
                    "add a copy",
                    cuGraphAddMemcpyNode(out, graph, after, count, &copy, context)
                )
            }
            RawWork::Fill { to, pattern, count: repeats } => {
                let fill = fill(to, pattern, repeats);
                call!(
                    self,
                    "add a fill",
                    cuGraphAddMemsetNode(out, graph, after, count, &fill, context)
                )
            }
            RawWork::Graph(child) => {
                let child = child.as_ptr();
                call!(
                    self,
                    "add a graph",
                    cuGraphAddChildGraphNode(out, graph, after, count, child)
                )
            }
            _ => Err(Error::unsupported(format_args!("the node {work:?}"))),
        }?;
        Ok(RawNode::from_ptr(node))
    }

    unsafe fn instantiate(&self, graph: RawGraph) -> Result<RawInstance> {
        let (mut instance, graph) = (null_mut(), graph.as_ptr());
        call!(self, "ready a graph", cuGraphInstantiateWithFlags(&mut instance, graph, 0))?;
        Ok(RawInstance::from_ptr(instance))
    }

    unsafe fn destroy_instance(&self, instance: RawInstance) -> Result<()> {
        call!(self, "destroy a graph", cuGraphExecDestroy(instance.as_ptr()))
    }

    unsafe fn update_node(
        &self,
        instance: RawInstance,
        node: RawNode,
        work: &RawWork<'_>,
    ) -> Result<()> {
        let (graph, node, context) = (instance.as_ptr(), node.as_ptr(), self.context.handle);
        match *work {
            RawWork::Launch(ref launch) => {
                let launch = kernel(launch);
                call!(self, "update a kernel", cuGraphExecKernelNodeSetParams(graph, node, &launch))
            }
            RawWork::Copy { to, from, len } => {
                let copy = copy(to, from, len);
                call!(
                    self,
                    "update a copy",
                    cuGraphExecMemcpyNodeSetParams(graph, node, &copy, context)
                )
            }
            RawWork::Fill { to, pattern, count } => {
                let fill = fill(to, pattern, count);
                call!(
                    self,
                    "update a fill",
                    cuGraphExecMemsetNodeSetParams(graph, node, &fill, context)
                )
            }
            _ => Err(Error::unsupported(format_args!("updating the node {work:?}"))),
        }
    }

    unsafe fn launch_graph(&self, stream: RawStream, instance: RawInstance) -> Result<()> {
        call!(self, "launch a graph", cuGraphLaunch(instance.as_ptr(), stream.as_ptr()))
    }

    unsafe fn begin_capture(&self, stream: RawStream) -> Result<()> {
        let mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        call!(self, "begin a capture", cuStreamBeginCapture_v2(stream.as_ptr(), mode))
    }

    unsafe fn end_capture(&self, stream: RawStream) -> Result<RawGraph> {
        let mut graph = null_mut();
        call!(self, "end a capture", cuStreamEndCapture(stream.as_ptr(), &mut graph))?;
        Ok(RawGraph::from_ptr(graph))
    }
}

fn kernel(launch: &RawLaunch<'_>) -> CUDA_KERNEL_NODE_PARAMS_v1 {
    let mut node = CUDA_KERNEL_NODE_PARAMS_v1 {
        func: launch.kernel.as_ptr(),
        sharedMemBytes: launch.shared_memory,
        kernelParams: launch.args.as_ptr().cast_mut().cast(),
        ..Default::default()
    };
    [node.gridDimX, node.gridDimY, node.gridDimZ] = launch.grid;
    [node.blockDimX, node.blockDimY, node.blockDimZ] = launch.block;
    node
}

fn copy(to: DevicePtr, from: DevicePtr, len: usize) -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D {
        srcMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
        srcDevice: from.0,
        dstMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
        dstDevice: to.0,
        WidthInBytes: len,
        Height: 1,
        Depth: 1,
        ..Default::default()
    }
}

fn fill(to: DevicePtr, pattern: Pattern, count: usize) -> CUDA_MEMSET_NODE_PARAMS {
    let (value, size) = pattern.parts();
    CUDA_MEMSET_NODE_PARAMS {
        dst: to.0,
        pitch: 0,
        value,
        elementSize: size,
        width: count,
        height: 1,
    }
}
