//! Graphs, and the runtime's capture.

use std::collections::HashMap;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use gpu_backend_kit::Version;
use gpu_core::backend::{
    Captured, Pattern, RawGraph, RawGraphs, RawInstance, RawLaunch, RawNode, RawStream, RawWork,
};
use gpu_core::{DevicePtr, Error, Result};
use hip_sys::runtime::{
    Runtime, dim3, hipGraphNode_t, hipGraphNodeType, hipKernelNodeParams, hipMemcpyKind,
    hipMemsetParams, hipStreamCaptureMode,
};

use super::HipDevice;
use super::memory::pointer;

const ON_DEVICE: hipMemcpyKind = hipMemcpyKind::hipMemcpyDeviceToDevice;

/// From this release on, only one of a graph's roots waits for the earlier work of the stream that
/// it is launched on. So each graph gets an empty node as its only root.
///
/// Before it, each graph is made a chain. A launch of branches picks streams for them from a list,
/// and reads past its end if two of them share a hardware queue with the stream that it is given.
const SINGLE_ROOT_FROM: Version = Version(7, 2);

/// Serializes graph calls on release 6. It frees an executable graph before it removes the address
/// from its set of live ones, so it can remove another thread's new graph at the same address.
static GRAPH_CALLS: Mutex<()> = Mutex::new(());

/// Calls an optional routine on the device.
macro_rules! call {
    ($device:ident, $what:literal, $routine:ident($($arg:expr),*)) => {
        $device.driver().optional("a graph", Runtime::$routine).and_then(|routine| {
            let _serialized = ($device.driver().version.0 < 7).then(|| GRAPH_CALLS.lock());
            // SAFETY: the trait's caller vouches for the handles and the work, and each pointer is
            // to a local value of the right type.
            $device.context.call($what, |_| unsafe { routine($($arg),*) })
        })
    };
}

/// The last node of each graph that is being made a chain.
#[derive(Default)]
pub(super) struct ChainEnds(Mutex<HashMap<usize, RawNode>>);

impl ChainEnds {
    fn lock(&self) -> MutexGuard<'_, HashMap<usize, RawNode>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl HipDevice {
    /// Release 7.2 refuses a memset node that crosses from one mapping into the next. A stream takes
    /// that fill, so the graph is enqueued step by step.
    fn unless_mapped(&self, address: DevicePtr, error: Error) -> Error {
        let is_mapped = self.driver().reservations.around(address).is_some();
        match is_mapped && error.kind() == gpu_core::ErrorKind::InvalidArgument {
            true => Error::unsupported("a graph that fills several pages of mapped memory")
                .with_remedy("fill with a kernel, or set STREAMEXEC_NO_VIRTUAL_MEMORY=1"),
            false => error,
        }
    }

    /// The graph's first node, which is added as an empty one if there is none.
    ///
    /// # Safety
    /// The graph is live.
    unsafe fn root_of(&self, graph: RawGraph) -> Result<hipGraphNode_t> {
        let (mut root, mut count, graph) = (null_mut(), 1, graph.as_ptr());
        call!(self, "read a graph", hipGraphGetNodes(graph, &mut root, &mut count))?;
        if count == 0 {
            call!(self, "add a root", hipGraphAddEmptyNode(&mut root, graph, null(), 0))?;
        }
        Ok(root)
    }
}

// SAFETY: the runtime copies a node's parameters, and an update reaches only later launches.
unsafe impl RawGraphs for HipDevice {
    unsafe fn create_graph(&self) -> Result<RawGraph> {
        let mut graph = null_mut();
        call!(self, "make a graph", hipGraphCreate(&mut graph, 0))?;
        Ok(RawGraph::from_ptr(graph))
    }

    unsafe fn destroy_graph(&self, graph: RawGraph) -> Result<()> {
        self.chain_ends.lock().remove(&graph.0);
        call!(self, "destroy a graph", hipGraphDestroy(graph.as_ptr()))
    }

    unsafe fn add_node(
        &self,
        graph: RawGraph,
        work: &RawWork<'_>,
        after: &[RawNode],
    ) -> Result<RawNode> {
        let mut after: Vec<hipGraphNode_t> = after.iter().map(|node| node.as_ptr()).collect();
        let (key, is_chain) = (graph.0, self.driver().version < SINGLE_ROOT_FROM);
        if is_chain {
            // The last node comes after every other, so after all of `after`.
            after = Vec::from_iter(self.chain_ends.lock().get(&key).map(|node| node.as_ptr()));
        } else if after.is_empty() {
            // SAFETY: the graph is live.
            after.push(unsafe { self.root_of(graph)? });
        }
        let (mut node, graph) = (null_mut(), graph.as_ptr());
        let (out, count, after) = (&raw mut node, after.len(), after.as_ptr());
        match *work {
            RawWork::Launch(ref launch) if launch.options.is_plain() => {
                let launch = kernel(launch);
                call!(
                    self,
                    "add a kernel",
                    hipGraphAddKernelNode(out, graph, after, count, &launch)
                )
            }
            RawWork::Copy { to, from, len } => {
                let (to, from) = (pointer(to), pointer(from));
                call!(
                    self,
                    "add a copy",
                    hipGraphAddMemcpyNode1D(out, graph, after, count, to, from, len, ON_DEVICE)
                )
            }
            RawWork::Fill { to, pattern, count: repeats } => {
                let fill = fill(to, pattern, repeats);
                call!(self, "add a fill", hipGraphAddMemsetNode(out, graph, after, count, &fill))
                    .map_err(|error| self.unless_mapped(to, error))
            }
            RawWork::Graph(child) => {
                let child = child.as_ptr();
                call!(
                    self,
                    "add a graph",
                    hipGraphAddChildGraphNode(out, graph, after, count, child)
                )
            }
            _ => Err(Error::unsupported(format_args!("the node {work:?}"))),
        }?;
        let node = RawNode::from_ptr(node);
        if is_chain {
            self.chain_ends.lock().insert(key, node);
        }
        Ok(node)
    }

    unsafe fn instantiate(&self, graph: RawGraph) -> Result<RawInstance> {
        let (mut instance, graph) = (null_mut(), graph.as_ptr());
        call!(self, "ready a graph", hipGraphInstantiateWithFlags(&mut instance, graph, 0))?;
        Ok(RawInstance::from_ptr(instance))
    }

    unsafe fn destroy_instance(&self, instance: RawInstance) -> Result<()> {
        call!(self, "destroy a graph", hipGraphExecDestroy(instance.as_ptr()))
    }

    unsafe fn update_node(
        &self,
        instance: RawInstance,
        node: RawNode,
        work: &RawWork<'_>,
    ) -> Result<()> {
        let (graph, node) = (instance.as_ptr(), node.as_ptr());
        match *work {
            RawWork::Launch(ref launch) => {
                let launch = kernel(launch);
                call!(
                    self,
                    "update a kernel",
                    hipGraphExecKernelNodeSetParams(graph, node, &launch)
                )
            }
            RawWork::Copy { to, from, len } => {
                let (to, from) = (pointer(to), pointer(from));
                call!(
                    self,
                    "update a copy",
                    hipGraphExecMemcpyNodeSetParams1D(graph, node, to, from, len, ON_DEVICE)
                )
            }
            RawWork::Fill { to, pattern, count } => {
                let fill = fill(to, pattern, count);
                call!(self, "update a fill", hipGraphExecMemsetNodeSetParams(graph, node, &fill))
            }
            _ => Err(Error::unsupported(format_args!("updating the node {work:?}"))),
        }
    }

    unsafe fn launch_graph(&self, stream: RawStream, instance: RawInstance) -> Result<()> {
        call!(self, "launch a graph", hipGraphLaunch(instance.as_ptr(), stream.as_ptr()))
    }

    unsafe fn begin_capture(&self, stream: RawStream) -> Result<()> {
        let mode = hipStreamCaptureMode::hipStreamCaptureModeRelaxed;
        call!(self, "begin a capture", hipStreamBeginCapture(stream.as_ptr(), mode))
    }

    unsafe fn end_capture(&self, stream: RawStream) -> Result<RawGraph> {
        let mut graph = null_mut();
        call!(self, "end a capture", hipStreamEndCapture(stream.as_ptr(), &mut graph))?;
        Ok(RawGraph::from_ptr(graph))
    }

    unsafe fn inspect_capture(&self, graph: RawGraph) -> Result<Captured> {
        let (mut count, graph) = (0, graph.as_ptr());
        call!(self, "read a graph", hipGraphGetNodes(graph, null_mut(), &mut count))?;
        if count == 0 {
            return Ok(Captured::Nothing);
        }
        let mut nodes = vec![null_mut(); count];
        call!(self, "read a graph", hipGraphGetNodes(graph, nodes.as_mut_ptr(), &mut count))?;
        for node in nodes {
            let mut kind = hipGraphNodeType::hipGraphNodeTypeEmpty;
            call!(self, "read a graph", hipGraphNodeGetType(node, &mut kind))?;
            if let hipGraphNodeType::hipGraphNodeTypeMemAlloc
            | hipGraphNodeType::hipGraphNodeTypeMemFree = kind
            {
                return Ok(Captured::Standalone);
            }
        }
        Ok(Captured::Embeddable)
    }
}

fn kernel(launch: &RawLaunch<'_>) -> hipKernelNodeParams {
    let dim = |[x, y, z]: [u32; 3]| dim3 { x, y, z };
    hipKernelNodeParams {
        func: launch.kernel.as_ptr(),
        gridDim: dim(launch.grid),
        blockDim: dim(launch.block),
        sharedMemBytes: launch.shared_memory,
        kernelParams: launch.args.as_ptr().cast_mut().cast(),
        extra: null_mut(),
    }
}

fn fill(to: DevicePtr, pattern: Pattern, count: usize) -> hipMemsetParams {
    let (value, size) = pattern.parts();
    let pitch = count * size as usize;
    hipMemsetParams { dst: pointer(to), elementSize: size, height: 1, pitch, value, width: count }
}
