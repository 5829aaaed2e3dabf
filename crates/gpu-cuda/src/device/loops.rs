//! Loops in graphs: conditional nodes, and the kernel that sets their conditions.

use std::ffi::c_void;
use std::ptr::{from_ref, null, null_mut};
use std::sync::PoisonError;

use cuda_driver_sys::driver::{
    CUDA_CONDITIONAL_NODE_PARAMS, CUgraphConditionalNodeType, CUgraphNodeParams, CUgraphNodeType,
    Driver as Table,
};
use gpu_core::backend::{RawCondition, RawGraph, RawKernel, RawLaunch, RawNode, RawTest};
use gpu_core::{LaunchOptions, Result};

use super::CudaDevice;

const FEATURE: &str = "a loop in a graph";

impl CudaDevice {
    pub(super) fn new_condition(&self, graph: RawGraph) -> Result<RawCondition> {
        let create = self.driver().optional(FEATURE, Table::cuGraphConditionalHandleCreate)?;
        let (mut handle, context) = (0, self.context.handle);
        // SAFETY: the graph is live, and the call writes one handle.
        self.context.call("make a loop's condition", |_| unsafe {
            create(&mut handle, graph.as_ptr(), context, 0, 0)
        })?;
        Ok(RawCondition(handle as usize))
    }

    /// # Safety
    /// As for `RawGraphs::add_loop`.
    pub(super) unsafe fn add_while_node(
        &self,
        graph: RawGraph,
        condition: RawCondition,
        test: RawNode,
    ) -> Result<(RawNode, RawGraph)> {
        let add = self.driver().optional(FEATURE, Table::cuGraphAddNode_v2)?;
        let type_ = CUgraphNodeType::CU_GRAPH_NODE_TYPE_CONDITIONAL;
        let (mut params, mut node) =
            (CUgraphNodeParams { type_, ..Default::default() }, null_mut());
        params.__bindgen_anon_1.conditional = CUDA_CONDITIONAL_NODE_PARAMS {
            handle: condition.0 as u64,
            type_: CUgraphConditionalNodeType::CU_GRAPH_COND_TYPE_WHILE,
            size: 1,
            phGraph_out: null_mut(),
            ctx: self.context.handle,
        };
        // SAFETY: the handles are this graph's. On success the driver has pointed `phGraph_out` at
        // an array of one graph.
        unsafe {
            self.context.call("add a loop", |_| {
                add(&mut node, graph.as_ptr(), &test.as_ptr(), null(), 1, &mut params)
            })?;
            let body = *params.__bindgen_anon_1.conditional.phGraph_out;
            Ok((RawNode::from_ptr(node), RawGraph::from_ptr(body)))
        }
    }

    /// Lends a test as the launch of its kernel.
    pub(super) fn with_test_launch<R>(
        &self,
        test: &RawTest,
        call: impl FnOnce(&RawLaunch<'_>) -> Result<R>,
    ) -> Result<R> {
        let words = [test.condition.0 as u64, test.flag.0, test.turns.0];
        let options = [test.is_negated.into(), test.most, test.is_first.into()];
        let words = words.iter().map(|it| from_ref(it).cast::<c_void>());
        let args: Vec<_> = words.chain(options.iter().map(|it| from_ref(it).cast())).collect();
        call(&RawLaunch::new(self.test_kernel()?, [[1; 3]; 2], 0, &args, &LaunchOptions::new()))
    }

    fn test_kernel(&self) -> Result<RawKernel> {
        let mut loaded = self.loop_test.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, kernel)) = *loaded {
            return Ok(kernel);
        }
        // SAFETY: the PTX is whole, and is unloaded only if no graph can have come to use it.
        unsafe {
            let module = self.load(include_bytes!("loop_test.ptx"))?.handle;
            let found = self.find_kernel(module, "loop_test");
            let (kernel, _) = found.inspect_err(|_| drop(self.unload(module)))?;
            Ok(loaded.insert((module, kernel)).1)
        }
    }
}

impl Drop for CudaDevice {
    fn drop(&mut self) {
        let loaded = self.loop_test.get_mut().unwrap_or_else(PoisonError::into_inner).take();
        if let Some((module, _)) = loaded.filter(|_| !self.driver().is_forked()) {
            // SAFETY: the runtime keeps a device open until its graphs have been destroyed.
            let _ = unsafe { self.unload(module) };
        }
    }
}
