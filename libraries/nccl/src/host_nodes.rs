//! Keeps the replays of a failed communicator from hanging in NCCL's host nodes.
//!
//! In a graph, a host node hands each operation to NCCL's network thread, through a pool of about
//! two thousand entries. That thread ends at a failure, and a node that finds the pool full then
//! waits for ever. So each such node is made to do nothing once the communicator has failed.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};

use cuda_rs::cuda_sys::{self, *};

use crate::status::{Outcomes, Status};
use crate::{Error, Result};

/// Calls a function of the driver, and names it in the error.
macro_rules! driver {
    ($function:ident $arguments:tt) => {
        match $function $arguments {
            CUDA_SUCCESS => Ok(()),
            status => Err(Error::Library {
                call: stringify!($function),
                message: format!("{status:?}"),
            }),
        }
    };
}

/// What the guarded nodes of one communicator point to. It must outlive their replays.
#[derive(Default)]
pub(crate) struct HostNodes {
    /// By function and argument. NCCL reuses its arguments, so this grows no more than NCCL does.
    guards: Mutex<BTreeMap<(usize, usize), Arc<Guard>>>,
}

struct Guard {
    function: unsafe extern "C" fn(*mut c_void),
    argument: usize,
    outcomes: Arc<Outcomes>,
}

impl HostNodes {
    /// Runs `queue`, and guards the host nodes that it adds to a stream's capture.
    ///
    /// # Safety
    ///
    /// The stream is alive and being captured, and its context is current. Nothing but `queue` adds
    /// to its graph meanwhile, and `self` outlives that graph's replays.
    pub unsafe fn guard_new(
        &self,
        stream: CUstream,
        status: &Status,
        queue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the stream, whose graph lasts until the capture ends.
        unsafe {
            let graph = captured_graph(stream)?;
            let before = nodes_of(graph)?;
            queue()?;
            for &node in nodes_of(graph)?.difference(&before) {
                self.guard(node, status)?;
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// The node is alive, no other thread uses its graph, and `self` outlives that graph's replays.
    unsafe fn guard(&self, node: CUgraphNode, status: &Status) -> Result<()> {
        let mut kind = CU_GRAPH_NODE_TYPE_EMPTY;
        // SAFETY: the node is alive, and the call only writes its output.
        unsafe { driver!(cuGraphNodeGetType(node, &mut kind)) }?;
        if kind != CU_GRAPH_NODE_TYPE_HOST {
            return Ok(());
        }
        let mut params = CUDA_HOST_NODE_PARAMS::default();
        // SAFETY: as above.
        unsafe { driver!(cuGraphHostNodeGetParams(node, &mut params)) }?;
        let Some(function) = params.fn_ else { return Ok(()) };
        let argument = params.userData as usize;

        let mut guards = self.guards.lock().unwrap_or_else(PoisonError::into_inner);
        let new = || Arc::new(Guard { function, argument, outcomes: status.outcomes() });
        let guard = guards.entry((function as usize, argument)).or_insert_with(new);
        params.fn_ = Some(run_unless_failed);
        params.userData = Arc::as_ptr(guard).cast_mut().cast();
        // SAFETY: the function takes a guard, which `self` keeps.
        unsafe { driver!(cuGraphHostNodeSetParams(node, &params)) }
    }
}

/// # Safety
///
/// `guard` is a live [`Guard`], and this is a replay of a node that had its function and argument.
unsafe extern "C" fn run_unless_failed(guard: *mut c_void) {
    // SAFETY: the caller vouches for the guard and for the call.
    unsafe {
        let guard = &*guard.cast::<Guard>();
        if !guard.outcomes.has_failed() {
            (guard.function)(guard.argument as *mut c_void);
        }
    }
}

/// # Safety
///
/// The stream is alive and being captured.
unsafe fn captured_graph(stream: CUstream) -> Result<CUgraph> {
    type GetCaptureInfo = unsafe extern "C" fn(
        CUstream,
        *mut CUstreamCaptureStatus,
        *mut u64,
        *mut CUgraph,
        *mut *const CUgraphNode,
        *mut usize,
    ) -> CUresult;

    // No version of this function is in every header, but every driver that records has this one.
    let call = "cuStreamGetCaptureInfo_v2";
    let failed = |message| Error::Library { call, message };
    let address = cuda_sys::lazy::symbol(call).ok_or_else(|| failed("it is missing".into()))?;
    let mut status = CU_STREAM_CAPTURE_STATUS_NONE;
    let mut graph = null_mut();
    // SAFETY: the function has this signature, and only writes those outputs that are not null.
    let result = unsafe {
        let get = std::mem::transmute::<*mut c_void, GetCaptureInfo>(address.as_ptr());
        get(stream, &mut status, null_mut(), &mut graph, null_mut(), null_mut())
    };
    if result != CUDA_SUCCESS || status != CU_STREAM_CAPTURE_STATUS_ACTIVE {
        return Err(failed(format!("{result:?}, with the capture in {status:?}")));
    }
    Ok(graph)
}

/// # Safety
///
/// The graph is alive, and no other thread changes it.
unsafe fn nodes_of(graph: CUgraph) -> Result<BTreeSet<CUgraphNode>> {
    let mut count = 0;
    // SAFETY: with no list, the call only counts.
    unsafe { driver!(cuGraphGetNodes(graph, null_mut(), &mut count)) }?;
    let mut nodes = vec![null_mut(); count];
    if count > 0 {
        // SAFETY: the list has room for `count` nodes.
        unsafe { driver!(cuGraphGetNodes(graph, nodes.as_mut_ptr(), &mut count)) }?;
    }
    Ok(nodes.into_iter().collect())
}
