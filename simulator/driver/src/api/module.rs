//! Module management.

use cuda_sys::*;

use super::context::{Blocks, drain_implicitly};
use super::image::{JitOptions, extent, read_file};
use crate::Result;
use crate::ffi::{Out, Text};
use crate::module::{Module, compile};
use crate::state::{Id, State, current};

exports! {
    fn cuModuleLoad(module: Out<Id>, path: Text) {
        load(module, &read_file(path)?, JitOptions::default())
    }

    fn cuModuleLoadData(module: Out<Id>, image: *const u8) {
        // SAFETY: the caller gave an image.
        load(module, unsafe { extent(image) }?, JitOptions::default())
    }

    fn cuModuleLoadFatBinary(module: Out<Id>, image: *const u8) {
        // SAFETY: the caller gave an image.
        load(module, unsafe { extent(image) }?, JitOptions::default())
    }

    fn cuModuleLoadDataEx(
        module: Out<Id>, image: *const u8, count: u32, options: *const CUjit_option,
        values: *mut usize,
    ) {
        // SAFETY: the caller gave an image, and `count` options and values.
        unsafe { load(module, extent(image)?, JitOptions::new(options, values, count)?) }
    }

    fn cuModuleUnload(id: Id) {
        let (mut state, _) = current()?;
        let Module { context, library, .. } = *state.module(id)?;
        if library.is_some() {
            return Err(CUDA_ERROR_NOT_PERMITTED);
        }
        drain_implicitly(state, context, Blocks::Caller).unload(id);
        Ok(())
    }

    fn cuModuleGetFunction(function: Out<Id>, module: Id, name: Text) {
        function.set(current()?.0.module(module)?.function(name.get()?)?)
    }

    fn cuModuleGetFunctionCount(count: Out<u32>, module: Id) {
        count.set(current()?.0.module(module)?.functions.len() as u32)
    }

    fn cuModuleEnumerateFunctions(functions: Out<Id>, room: u32, module: Id) {
        let (mut state, _) = current()?;
        let all = state.module(module)?.functions.iter().copied();
        // SAFETY: the caller gave room for this many.
        unsafe { functions.set_each(all.take(room as usize)) }
    }

    fn cuModuleGetGlobal_v2(address: Out<u64>, bytes: Out<usize>, module: Id, name: Text) {
        let (start, size) = current()?.0.module(module)?.global(&name.lossy()?)?;
        address.set_if_wanted(start);
        bytes.set_if_wanted(size);
        Ok(())
    }
}

impl State {
    fn module(&mut self, id: Id) -> Result<&Module> {
        if !self.modules.contains_key(&id) {
            return Err(self.dead_handle("module", id));
        }
        Ok(&self.modules[&id])
    }
}

fn load(module: Out<Id>, image: &[u8], options: JitOptions) -> Result {
    let module = module.checked()?;
    let device = current().map(|(state, context)| state.device_of(context))?;
    let program = options.log(compile(image, device))?;
    let (state, context) = current()?;
    let mut state = drain_implicitly(state, context, Blocks::AllLaunches);
    state.check(context)?;
    module.set(state.load(context, program.into(), None)?)
}
