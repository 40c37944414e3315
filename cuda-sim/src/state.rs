//! All that the simulated driver holds, and the contexts that own it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use cuda_sys::*;

use crate::Result;
use crate::api::Graph;
use crate::memory::Space;
use crate::module::{Function, Module};
use crate::profile::Device;
use crate::schedule::{Event, Schedule};

/// What the program takes for a pointer to a context, stream and so on. None is used twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Id(pub usize);

pub struct Context {
    pub ordinal: usize,
    pub flags: u32,
    /// Those that the program has set, which nothing here is held to.
    pub limits: BTreeMap<u32, usize>,
    /// A primary context's retains, and 1 for any other. At 0 it cannot be used.
    pub retains: usize,
    /// The first fault, which every later call gives again.
    pub fault: Option<CUresult>,
}

#[derive(Default)]
pub struct State {
    /// The process that called `cuInit`.
    pub process: u32,
    pub devices: &'static [Device],
    pub contexts: BTreeMap<Id, Context>,
    /// The primary context of each device.
    pub primary: Vec<Id>,
    /// Each context, with another whose memory its kernels may use.
    pub peers: BTreeSet<(Id, Id)>,
    pub schedule: Schedule,
    pub events: BTreeMap<Id, Event>,
    pub modules: BTreeMap<Id, Module>,
    pub functions: BTreeMap<Id, Function>,
    /// Executable ones too.
    pub graphs: BTreeMap<Id, Graph>,
    pub space: Space,
    /// What was still alive when its context ended.
    pub abandoned: Vec<String>,
    /// How many dead handles, double frees and faults have been reported.
    pub misuses: u64,
    last_id: usize,
}

pub type Guard = MutexGuard<'static, State>;

thread_local!(pub static STACK: RefCell<Vec<Id>> = const { RefCell::new(Vec::new()) });

pub fn lock() -> Guard {
    static STATE: std::sync::LazyLock<Mutex<State>> = std::sync::LazyLock::new(Mutex::default);
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The state, once `cuInit` has been called. A forked child has none of the threads.
pub fn started() -> Result<Guard> {
    Some(lock())
        .filter(|state| state.process == std::process::id())
        .ok_or(CUDA_ERROR_NOT_INITIALIZED)
}

/// The state, and this thread's context, which must be usable.
pub fn current() -> Result<(Guard, Id)> {
    let state = started()?;
    let context = top().ok_or(CUDA_ERROR_INVALID_CONTEXT)?;
    state.check(context).map(|()| (state, context))
}

pub fn top() -> Option<Id> {
    STACK.try_with(|stack| stack.borrow().last().copied()).ok().flatten()
}

impl State {
    pub fn new_id(&mut self) -> Id {
        self.last_id += 1;
        Id(0x5100_0000_0000_0000 + 16 * self.last_id)
    }

    pub fn ordinal(&self, device: CUdevice) -> Result<usize> {
        usize::try_from(device)
            .ok()
            .filter(|&n| n < self.devices.len())
            .ok_or(CUDA_ERROR_INVALID_DEVICE)
    }

    pub fn device(&self, device: CUdevice) -> Result<&'static Device> {
        Ok(&self.devices[self.ordinal(device)?])
    }

    pub fn device_of(&self, context: Id) -> &'static Device {
        &self.devices[self.contexts[&context].ordinal]
    }

    pub fn check(&self, context: Id) -> Result {
        let alive = self.contexts.get(&context).filter(|context| context.retains > 0);
        alive.ok_or(CUDA_ERROR_CONTEXT_IS_DESTROYED)?.fault.map_or(Ok(()), Err)
    }

    /// Reports something that is undefined on a real driver, and gives the code to fail with.
    pub fn misuse(&mut self, code: CUresult, what: impl std::fmt::Display) -> CUresult {
        report!("{what}");
        self.misuses += 1;
        code
    }

    /// Reports a misuse, with `CUDA_ERROR_INVALID_VALUE`, unless a rule has been kept.
    pub fn require(&mut self, kept: bool, mistake: impl std::fmt::Display) -> Result {
        if kept { Ok(()) } else { Err(self.misuse(CUDA_ERROR_INVALID_VALUE, mistake)) }
    }

    pub fn dead_handle(&mut self, kind: &str, id: Id) -> CUresult {
        self.misuse(CUDA_ERROR_INVALID_HANDLE, format!("{:#x} is not a live {kind}", id.0))
    }

    /// What the program has made and not yet freed, in one context or in all.
    pub fn belongings(&self, of: Option<Id>) -> Vec<String> {
        let owned = |context: Id| of.is_none_or(|of| of == context);
        let streams = self.schedule.created().filter(|&(_, context)| owned(context));
        let events = self.events.iter().filter(|(_, event)| owned(event.context));
        let modules = self.modules.iter().filter(|(_, module)| owned(module.context));
        (self.space.belongings(of).into_iter())
            .chain(streams.map(|(id, _)| format!("the stream {:#x}", id.0)))
            .chain(events.map(|(id, _)| format!("the event {:#x}", id.0)))
            .chain(modules.map(|(id, _)| format!("the module {:#x}", id.0)))
            .collect()
    }

    pub fn leaks(&self) -> Vec<String> {
        let contexts = self.contexts.values().filter(|context| context.retains > 0);
        let contexts = contexts.map(|context| format!("a context on device {}", context.ordinal));
        let graphs = self.graphs.keys().map(|id| format!("the graph {:#x}", id.0));
        let pools = self.space.pools.iter().filter(|(_, pool)| !pool.is_default && !pool.destroyed);
        self.abandoned
            .iter()
            .cloned()
            .chain(self.belongings(None))
            .chain(pools.map(|(id, _)| format!("the pool {:#x}", id.0)))
            .chain(self.space.mapped.leaks())
            .chain(graphs)
            .chain(contexts)
            .collect()
    }
}
