//! Libraries: images that belong to no context, and become a module in each context that uses them.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::Arc;

use cuda_sim_ptx::Program;
use cuda_sys::*;

use crate::Result;
use crate::module::{CompileError, Function, Module, compile};
use crate::profile::Device;
use crate::state::{Id, State};

/// An image as each device sees it, by ordinal. A fatbin may have other PTX for each, or none.
pub type Programs = Vec<std::result::Result<Arc<Program>, CompileError>>;

pub struct Library {
    programs: Programs,
    /// The kernels of all its programs, by name.
    pub kernels: BTreeMap<Vec<u8>, Id>,
    /// Its module in each context that has used it.
    pub modules: BTreeMap<Id, Id>,
    /// The address and size of each managed global, once a context has used the library.
    pub managed: BTreeMap<String, (u64, usize)>,
}

/// A `CUkernel`.
pub struct LibraryKernel {
    pub library: Id,
    pub name: Arc<CStr>,
    /// Its code and settings on each device that can run it, by ordinal.
    pub by_device: BTreeMap<usize, Function>,
}

impl Library {
    pub fn kernel(&self, name: &[u8]) -> Option<Id> {
        self.kernels.get(name).copied()
    }

    /// Fails, with the JIT log on standard error, if the device cannot run the image.
    fn program(&self, ordinal: usize) -> Result<Arc<Program>> {
        self.programs[ordinal].clone().map_err(|(code, log)| {
            report!("{log}");
            code
        })
    }
}

/// Parses an image for each device. Fails, with the first device's error, if none can run it.
pub fn compile_for_all(
    image: &[u8],
    devices: &[Device],
) -> std::result::Result<Programs, CompileError> {
    let programs = Programs::from_iter(devices.iter().map(|it| compile(image, it).map(Arc::new)));
    if let (false, Some(Err(error))) = (programs.iter().any(|it| it.is_ok()), programs.first()) {
        return Err(error.clone());
    }
    let mut globals = programs.iter().flatten().flat_map(|program| program.globals());
    let has_managed_memory = devices.iter().any(|it| it.has(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY));
    if !has_managed_memory && globals.any(|global| global.managed) {
        return Err((CUDA_ERROR_NOT_SUPPORTED, "no device supports managed variables".into()));
    }
    Ok(programs)
}

impl State {
    /// Creates handles for a library and its kernels.
    pub fn load_library(&mut self, programs: Programs) -> Id {
        let (library, mut kernels) = (self.new_id(), BTreeMap::new());
        for (ordinal, program) in programs.iter().enumerate() {
            let Ok(program) = program else { continue };
            for function in (0..program.kernels().len()).map(|at| Function::new(program, at)) {
                let (name, by_device) = (function.name.clone(), BTreeMap::new());
                let id = *kernels.entry(name.to_bytes().to_vec()).or_insert_with(|| self.new_id());
                let kernel = LibraryKernel { library, name, by_device };
                self.kernels.entry(id).or_insert(kernel).by_device.insert(ordinal, function);
            }
        }
        let (modules, managed) = Default::default();
        self.libraries.insert(library, Library { programs, kernels, modules, managed });
        library
    }

    pub fn unload_library(&mut self, id: Id) {
        let Some(library) = self.libraries.remove(&id) else { return };
        library.modules.values().for_each(|&module| self.unload(module));
        library.kernels.values().for_each(|kernel| _ = self.kernels.remove(kernel));
        library.managed.values().for_each(|&(start, _)| self.space.release(start));
    }

    pub fn library(&mut self, id: Id) -> Result<&Library> {
        if !self.libraries.contains_key(&id) {
            return Err(self.dead_handle("library", id));
        }
        Ok(&self.libraries[&id])
    }

    pub fn kernel(&mut self, id: Id) -> Result<&mut LibraryKernel> {
        if !self.kernels.contains_key(&id) {
            return Err(self.dead_handle("kernel of a library", id));
        }
        self.kernels.get_mut(&id).ok_or(CUDA_ERROR_INVALID_HANDLE)
    }

    /// A kernel's code and settings on a device.
    pub fn kernel_on(&mut self, id: Id, device: CUdevice) -> Result<&mut Function> {
        let (ordinal, library) = (self.ordinal(device)?, self.kernel(id)?.library);
        self.libraries[&library].program(ordinal)?;
        self.kernel(id)?.by_device.get_mut(&ordinal).ok_or(CUDA_ERROR_NOT_FOUND)
    }

    /// A library's module in a context, with its handle. It is loaded by the first call.
    pub fn module_of(&mut self, library: Id, context: Id) -> Result<(Id, &Module)> {
        let module = match self.library(library)?.modules.get(&context) {
            Some(&module) => module,
            None => {
                let program = self.libraries[&library].program(self.contexts[&context].ordinal)?;
                let module = self.load(context, program, Some(library))?;
                let library = self.libraries.entry(library);
                library.and_modify(|library| _ = library.modules.insert(context, module));
                module
            }
        };
        Ok((module, &self.modules[&module]))
    }

    /// The handle of a kernel's function in a context.
    pub fn function_of(&mut self, kernel: Id, context: Id) -> Result<Id> {
        let (library, name) = self.kernel(kernel).map(|it| (it.library, it.name.clone()))?;
        self.module_of(library, context)?.1.function(name.to_bytes())
    }

    /// Looks up a `CUfunction` that may be a `CUkernel`, which means its function in `context`.
    pub fn function_or_kernel(&mut self, id: Id, context: Id) -> Result<Function> {
        let id = if self.kernels.contains_key(&id) { self.function_of(id, context)? } else { id };
        self.function(id)
    }
}
