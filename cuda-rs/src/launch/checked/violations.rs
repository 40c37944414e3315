//! The records in which checked kernels leave a failure, and the errors that are made of them.
//!
//! Each stream and each graph has its own record. All of a context's lie in pinned memory that
//! stays until the context ends, so a late write to a record that has been given back is harmless.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use cuda_ptx::check::{Action, Record, Site, Target, Value};

use super::Role;
use crate::context::Context;
use crate::driver::lock;
use crate::error::{Error, Result};
use crate::memory::{Cached, Purpose};
use crate::module::{Module, WeakModule};
use crate::stream::{Report, Reports};

const BLOCK_BYTES: usize = 4096;

/// What a violation's message is made of.
#[derive(PartialEq)]
pub(super) struct Description {
    pub kernel: String,
    /// The C++ names of the parameters. Any may be missing or empty.
    pub names: Vec<String>,
    pub roles: Vec<Role>,
    pub sites: Vec<Site>,
}

#[derive(Default)]
struct State {
    /// Emptied when the context ends, before the driver frees the memory.
    blocks: Vec<Cached>,
    free: Vec<u64>,
    kernels: BTreeMap<u32, (WeakModule, Description)>,
    last_id: u32,
}

#[derive(Default)]
struct Records(Mutex<State>);

/// A context's records, as its extension.
#[derive(Default)]
pub(super) struct Violations(Arc<Records>);

/// The use of one record.
pub(crate) struct ViolationSlot {
    pub address: u64,
    records: Arc<Records>,
}

impl Context {
    pub(super) fn violations(&self) -> Arc<Violations> {
        self.extension()
    }
}

impl State {
    fn all(&self) -> impl Iterator<Item = &Record> {
        // SAFETY: a block is aligned and was zeroed, any bits are a `Record`, all of whose fields
        // are atomic, and the context lives while `self` has the block.
        self.blocks.iter().flat_map(|block| unsafe {
            std::slice::from_raw_parts(
                block.address as *const Record,
                BLOCK_BYTES / size_of::<Record>(),
            )
        })
    }

    fn at(&self, address: u64) -> Option<&Record> {
        let block = self
            .blocks
            .iter()
            .position(|it| address.wrapping_sub(it.address) < BLOCK_BYTES as u64)?;
        let offset = block * BLOCK_BYTES + (address - self.blocks[block].address) as usize;
        self.all().nth(offset / size_of::<Record>())
    }

    fn take(&self, record: &Record) -> Result<()> {
        let read = |record: &Record| match self.kernels.get(&record.kernel.load(Relaxed)) {
            Some((_, description)) => description.error(record),
            None => Error::Violation { kernel: "a kernel".into(), what: "failed a check".into() },
        };
        record.take(read).map_or(Ok(()), Err)
    }
}

impl Violations {
    /// Returns the number that the kernel's launches put in a record.
    pub fn register(&self, module: &Module, description: Description) -> Result<u32> {
        let mut state = lock(&self.0.0);
        let is_same = |it: &(WeakModule, Description)| it.0.is(module) && it.1 == description;
        if let Some((&id, _)) = state.kernels.iter().find(|(_, known)| is_same(known)) {
            return Ok(id);
        }
        let pending = state.all().filter(|it| it.has_failure()).map(|it| it.kernel.load(Relaxed));
        let pending = Vec::from_iter(pending);
        state.kernels.retain(|id, (module, _)| module.is_alive() || pending.contains(id));
        let id = state
            .last_id
            .checked_add(1)
            .ok_or(Error::invalid("the context has had 2³² kernels"))?;
        state.last_id = id;
        state.kernels.insert(id, (module.downgrade(), description));
        Ok(id)
    }
}

impl Drop for Violations {
    fn drop(&mut self) {
        let _blocks = std::mem::take(&mut lock(&self.0.0).blocks);
    }
}

impl Report for Records {
    fn has_violation(&self) -> bool {
        lock(&self.0).all().any(Record::has_failure)
    }

    fn take(&self) -> Result<()> {
        let state = lock(&self.0);
        state.all().try_for_each(|record| state.take(record))
    }
}

impl ViolationSlot {
    pub fn new(context: &Context) -> Result<Self> {
        let records = context.violations().0.clone();
        let mut state = lock(&records.0);
        // A record that still has a failure is left for a wait on the whole context.
        let is_clean = |&address: &u64| state.at(address).is_some_and(|it| !it.has_failure());
        let reused = state.free.iter().rposition(is_clean).map(|at| state.free.swap_remove(at));
        drop(state);
        if let Some(address) = reused {
            return Ok(Self { address, records });
        }
        let block = context
            .enter()
            .and_then(|_current| context.pinned_block(BLOCK_BYTES, Purpose::Copy))?;
        let (address, end) = (block.address, block.address + BLOCK_BYTES as u64);
        // SAFETY: the block is ours, and no work uses it.
        unsafe { (address as *mut u8).write_bytes(0, BLOCK_BYTES) };
        let mut state = lock(&records.0);
        state.free.extend((address..end).step_by(size_of::<Record>()).skip(1));
        state.blocks.push(block);
        let is_first = state.blocks.len() == 1;
        drop(state);
        if is_first {
            context.extension::<Reports>().add(records.clone(), u64::MAX);
        }
        Ok(Self { address, records })
    }
}

impl Report for ViolationSlot {
    fn has_violation(&self) -> bool {
        lock(&self.records.0).at(self.address).is_some_and(Record::has_failure)
    }

    fn take(&self) -> Result<()> {
        let state = lock(&self.records.0);
        state.at(self.address).map_or(Ok(()), |record| state.take(record))
    }
}

impl Drop for ViolationSlot {
    fn drop(&mut self) {
        lock(&self.records.0).free.push(self.address);
    }
}

impl Description {
    fn error(&self, record: &Record) -> Error {
        let index = |axes: &[AtomicU32; 3]| match axes.each_ref().map(|it| it.load(Relaxed)) {
            [x, 0, 0] => x.to_string(),
            [x, y, 0] => format!("({x}, {y})"),
            [x, y, z] => format!("({x}, {y}, {z})"),
        };
        let (offset, size) = (record.offset.load(Relaxed) as i64, record.size.load(Relaxed));
        let what =
            self.sites.get(record.site.load(Relaxed) as usize).map(|Site { place, action }| {
                let (block, thread) = (index(&record.block), index(&record.thread));
                format!(
                    "{} (block {block}, thread {thread}, {place})",
                    self.action(action, offset, size)
                )
            });
        Error::Violation {
            kernel: self.kernel.clone(),
            what: what.unwrap_or("failed a check".into()),
        }
    }

    fn action(&self, action: &Action, offset: i64, size: u64) -> String {
        let (writes, bytes, align, target) = match action {
            Action::Other(text) => return text.clone(),
            Action::Access { writes, bytes, align, target } => (*writes, *bytes, *align, target),
        };
        let verb = if writes { "wrote" } else { "read" };
        let (name, element, is_writable) = match target {
            None if offset as u64 % align != 0 => {
                return format!("{verb} {bytes} bytes at {offset:#x}, which is misaligned");
            }
            None => {
                let may = if writes { "write" } else { "read" };
                return format!(
                    "{verb} {bytes} bytes at {offset:#x}, in no memory that it may {may}"
                );
            }
            Some(Target::Variable(name)) => (name.clone(), 0, true),
            Some(Target::Constant(name)) => (name.clone(), 0, false),
            Some(Target::Argument(index)) => {
                let name = self.names.get(*index).filter(|name| !name.is_empty()).cloned();
                let role = self.roles[*index];
                (
                    name.unwrap_or(format!("argument {index}")),
                    role.element_size() as u64,
                    role.value() == Value::Pointer,
                )
            }
        };
        let is_inside = offset >= 0 && (offset as u64).saturating_add(bytes) <= size;
        let why = match is_inside {
            true if writes && !is_writable => "which is read-only".into(),
            true => {
                return format!(
                    "{verb} {bytes} bytes at byte {offset} of {name}, which is misaligned"
                );
            }
            false if element == 0 => format!("which has {size}"),
            false => format!("which has {}", size / element),
        };
        // Of an access that crosses the end, it is the first byte outside that is named.
        let first = if is_inside || offset < 0 { offset } else { offset.max(size as i64) };
        match element {
            0 => format!("{verb} byte {first} of {name}, {why}"),
            _ => format!("{verb} element {} of {name}, {why}", first.div_euclid(element as i64)),
        }
    }
}
