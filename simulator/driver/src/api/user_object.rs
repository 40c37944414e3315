//! User objects: resources of the program that are destroyed once nothing refers to them.
//!
//! A copy of a graph copies its references, so executable graphs, child graph nodes and queued
//! launches keep an object alive too.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Weak, mpsc};

use cuda_sys::*;

use crate::entry::IN_CALLBACK;
use crate::ffi::Out;
use crate::state::{Id, State, started};
use crate::{Result, ensure};

type Destructor = unsafe extern "C" fn(usize);

struct UserObject {
    destructor: Destructor,
    data: usize,
}

/// The objects that one owner refers to, and how many references it has to each.
#[derive(Clone, Default)]
pub struct References(BTreeMap<Id, (Arc<UserObject>, u64)>);

#[derive(Default)]
pub struct UserObjects {
    all: BTreeMap<Id, Weak<UserObject>>,
    /// The references that the program itself owns.
    owned: References,
}

exports! {
    fn cuUserObjectCreate(
        object: Out<Id>, data: usize, destructor: Option<Destructor>, count: u32, flags: u32,
    ) {
        let (out, count, mut state) = (object.checked()?, checked(count)?, started()?);
        ensure(flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC.0)?;
        let destructor = destructor.ok_or(CUDA_ERROR_INVALID_VALUE)?;
        let (id, object) = (state.new_id(), Arc::new(UserObject { destructor, data }));
        let UserObjects { all, owned } = &mut state.user_objects;
        all.retain(|_, known| known.strong_count() > 0);
        all.insert(id, Arc::downgrade(&object));
        owned.add(id, object, count);
        out.set(id)
    }

    fn cuUserObjectRetain(id: Id, count: u32) {
        let (count, mut state) = (checked(count)?, started()?);
        let object = state.user_object(id)?;
        state.user_objects.owned.add(id, object, count);
        Ok(())
    }

    fn cuUserObjectRelease(id: Id, count: u32) {
        let count = checked(count)?;
        started()?.release_user_object(id, count)
    }

    fn cuGraphRetainUserObject(graph: Id, id: Id, count: u32, flags: u32) {
        let (count, mut state) = (checked(count)?, started()?);
        ensure(flags <= CU_GRAPH_USER_OBJECT_MOVE.0)?;
        let object = state.user_object(id)?;
        state.graph(graph)?;
        if flags == CU_GRAPH_USER_OBJECT_MOVE.0 {
            state.release_user_object(id, count)?;
        }
        state.graph(graph).map(|graph| graph.user_objects.add(id, object, count))
    }

    fn cuGraphReleaseUserObject(graph: Id, id: Id, count: u32) {
        let (count, mut state) = (checked(count)?, started()?);
        let released = state.graph(graph)?.user_objects.remove(id, count);
        state.require(released, "a graph lacks the references to a user object that it released")
    }
}

fn checked(count: u32) -> Result<u64> {
    ensure((1..=i32::MAX as u32).contains(&count)).map(|()| count.into())
}

impl References {
    fn add(&mut self, id: Id, object: Arc<UserObject>, count: u64) {
        self.0.entry(id).or_insert((object, 0)).1 += count;
    }

    /// Returns false, and changes nothing, if the owner has fewer references than that.
    fn remove(&mut self, id: Id, count: u64) -> bool {
        match self.0.get_mut(&id).map(|(_, held)| held) {
            Some(held) if *held > count => *held -= count,
            Some(held) if *held == count => _ = self.0.remove(&id),
            _ => return false,
        }
        true
    }
}

impl UserObjects {
    /// The objects to which the program still owns references.
    pub fn owned(&self) -> impl Iterator<Item = Id> {
        self.owned.0.keys().copied()
    }
}

impl State {
    fn user_object(&mut self, id: Id) -> Result<Arc<UserObject>> {
        let object = self.user_objects.all.get(&id).and_then(Weak::upgrade);
        object.ok_or_else(|| self.dead_handle("user object", id))
    }

    fn release_user_object(&mut self, id: Id, count: u64) -> Result {
        let released = self.user_objects.owned.remove(id, count);
        self.require(released, "the program lacks the references to a user object that it released")
    }
}

impl Drop for UserObject {
    /// The state may be locked here, so one thread runs all destructors, as on a real driver.
    fn drop(&mut self) {
        static QUEUE: LazyLock<mpsc::Sender<(Destructor, usize)>> = LazyLock::new(|| {
            let (sender, receiver) = mpsc::channel::<(Destructor, usize)>();
            let _ = std::thread::Builder::new().name("cuda-sim".into()).spawn(move || {
                IN_CALLBACK.set(true);
                // SAFETY: the program passed each function to be called with this argument.
                receiver.iter().for_each(|(destructor, data)| unsafe { destructor(data) });
            });
            sender
        });
        let _ = QUEUE.send((self.destructor, self.data));
    }
}
