//! Loaded modules and their kernels, and the parsing of an image into one.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_int};
use std::sync::Arc;

use cuda_sim_ptx::{KernelInfo, Program};
use cuda_sys::*;

use crate::api::NativeBody;
use crate::memory::Kind;
use crate::profile::Device;
use crate::script::driver_version;
use crate::state::{Id, State};
use crate::{Result, fatbin};

/// Why an image cannot be loaded: the status, and the JIT log.
pub type CompileError = (CUresult, String);

pub struct Module {
    pub context: Id,
    /// The library that it was loaded from, which owns it and its managed globals.
    pub library: Option<Id>,
    pub program: Arc<Program>,
    pub globals: Arc<[u64]>,
    /// One for each of the program's kernels.
    pub functions: Vec<Id>,
}

impl Module {
    /// The address and size of a global.
    pub fn global(&self, name: &str) -> Result<(u64, usize)> {
        let mut globals = self.program.globals().iter().zip(self.globals.iter());
        let found = globals.find(|(global, _)| global.name == name);
        found.map(|(global, &start)| (start, global.size)).ok_or(CUDA_ERROR_NOT_FOUND)
    }

    pub fn function(&self, name: &[u8]) -> Result<Id> {
        let index = self.program.kernels().iter().position(|kernel| kernel.name.as_bytes() == name);
        Ok(self.functions[index.ok_or(CUDA_ERROR_NOT_FOUND)?])
    }
}

/// The attributes that the program has set on a function, by their numbers.
pub type Settings = BTreeMap<u32, c_int>;

#[derive(Clone)]
pub struct Function {
    pub module: Id,
    pub context: Id,
    pub program: Arc<Program>,
    pub index: usize,
    /// Its name as a C string, whose address the program may keep while the function lives.
    pub name: Arc<CStr>,
    pub settings: Settings,
    /// The library's kernel that it was loaded from, whose settings are its defaults.
    pub kernel: Option<Id>,
    /// What runs in place of its PTX.
    pub native_body: Option<NativeBody>,
}

impl Function {
    /// A kernel of a program, before it is loaded into a context.
    pub fn new(program: &Arc<Program>, index: usize) -> Self {
        let name = CString::new(&*program.kernels()[index].name).unwrap_or_default().into();
        let (module, context, settings) = Default::default();
        let program = program.clone();
        Self { module, context, program, index, name, settings, kernel: None, native_body: None }
    }

    pub fn setting(&self, attribute: CUfunction_attribute) -> Option<c_int> {
        self.settings.get(&attribute.0).copied()
    }

    pub fn max_dynamic_shared(&self, device: &Device) -> usize {
        let limit = device.limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
        self.setting(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
            .map_or(limit - self.info().shared_bytes, |bytes| bytes as usize)
    }

    pub fn info(&self) -> &KernelInfo {
        &self.program.kernels()[self.index]
    }

    pub fn max_threads(&self, device: &Device) -> usize {
        let required =
            self.info().required_block.map(|block| block.into_iter().fold(1, u32::saturating_mul));
        let own = self.info().max_threads.or(required).map_or(usize::MAX, |most| most as usize);
        own.min(device.limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK))
    }

    pub fn blocks_per_multiprocessor(
        &self,
        device: &Device,
        threads: usize,
        dynamic: usize,
    ) -> usize {
        match threads <= self.max_threads(device) && dynamic <= self.max_dynamic_shared(device) {
            true => device.blocks_per_multiprocessor(threads, self.info().shared_bytes + dynamic),
            false => 0,
        }
    }
}

/// Parses an image for a device.
pub fn compile(image: &[u8], device: &Device) -> std::result::Result<Program, CompileError> {
    let architecture = device.architecture();
    let no_binary = || {
        (
            CUDA_ERROR_NO_BINARY_FOR_GPU,
            format!("the simulator runs only PTX, and the image has none for sm_{architecture}"),
        )
    };
    let text = if image.starts_with(&fatbin::MAGIC) {
        let damaged = (CUDA_ERROR_INVALID_IMAGE, "the fatbin is damaged".into());
        &fatbin::ptx_for(image, architecture).ok_or(damaged)?.ok_or_else(no_binary)?
    } else if image.starts_with(b"\x7fELF") {
        return Err(no_binary());
    } else if !image.windows(8).any(|window| window == b".version") {
        return Err((CUDA_ERROR_INVALID_IMAGE, "the image is not PTX".into()));
    } else {
        image.split(|&byte| byte == 0).next().unwrap_or(image)
    };
    let program =
        Program::parse(text).map_err(|error| (CUDA_ERROR_INVALID_PTX, error.to_string()))?;

    let ((major, minor), target) = (program.version(), program.target());
    let newest = newest_ptx(driver_version());
    if (major, minor) > newest {
        let log = format!(
            "Unsupported .version {major}.{minor}; current version is '{}.{}'",
            newest.0, newest.1
        );
        return Err((CUDA_ERROR_UNSUPPORTED_PTX_VERSION, log));
    }
    if !runs_on(target, (program.target_is_exact(), program.target_is_family()), architecture) {
        let log = format!("PTX for sm_{target} cannot run on sm_{architecture}");
        return Err((CUDA_ERROR_INVALID_PTX, log));
    }
    let static_limit = device.limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
    match program.kernels().iter().find(|kernel| kernel.shared_bytes > static_limit) {
        Some(kernel) => {
            Err((CUDA_ERROR_INVALID_PTX, format!("{} uses too much shared data", kernel.name)))
        }
        None => Ok(program),
    }
}

/// Whether PTX for `target`, with the suffix `a`, `f` or neither, runs on an architecture.
pub fn runs_on(target: u32, (is_exact, is_family): (bool, bool), architecture: u32) -> bool {
    // 10.1 is the earlier name of 11.0.
    let family = |number| if number == 101 { 11 } else { number / 10 };
    target <= architecture
        && (!is_exact || target == architecture)
        && (!is_family || family(target) == family(architecture))
}

/// The PTX version that came with a CUDA version.
fn newest_ptx(driver: u32) -> (u32, u32) {
    match (driver / 1000, driver % 1000 / 10) {
        (12, minor @ 6..) => (8, minor - 1),
        (major, minor) => (major.saturating_sub(4), minor),
    }
}

impl State {
    /// Allocates and initialises a program's globals, and creates handles for it and its kernels.
    pub fn load(&mut self, context: Id, program: Arc<Program>, library: Option<Id>) -> Result<Id> {
        let globals = self.create_globals(context, &program, library)?.into();
        let (module, mut functions) = (self.new_id(), Vec::new());
        for index in 0..program.kernels().len() {
            let (id, function) = (self.new_id(), Function::new(&program, index));
            let kernel =
                library.and_then(|it| self.libraries[&it].kernel(function.name.to_bytes()));
            self.functions.insert(id, Function { module, context, kernel, ..function });
            functions.push(id);
        }
        self.modules.insert(module, Module { context, library, program, globals, functions });
        Ok(module)
    }

    /// Returns the address of each global. The modules of a library share its managed globals.
    fn create_globals(
        &mut self,
        context: Id,
        program: &Program,
        library: Option<Id>,
    ) -> Result<Vec<u64>> {
        let (mut globals, mut created) = (Vec::new(), Vec::new());
        for (index, global) in program.globals().iter().enumerate() {
            let shared = library.and_then(|id| self.libraries[&id].managed.get(&global.name));
            if let Some(&(start, _)) = shared.filter(|_| global.managed) {
                globals.push(start);
                continue;
            }
            let kind = if global.managed { Kind::Managed } else { Kind::Device };
            match self.allocate(context, kind, global.size.max(1)) {
                Ok(allocation) => {
                    allocation.name = Some(global.name.clone());
                    globals.push(allocation.start);
                    created.push(index);
                }
                Err(code) => {
                    created.into_iter().for_each(|index| self.space.release(globals[index]));
                    return Err(code);
                }
            }
        }
        for index in created {
            let (global, start) = (&program.globals()[index], globals[index]);
            let allocation = self.space.starting_at(start).expect("it was allocated above");
            allocation.initialise(&program.initial_bytes(index, &globals));
            let owner = library.filter(|_| global.managed);
            if let Some(library) = owner.and_then(|id| self.libraries.get_mut(&id)) {
                // It belongs to no context, so that it outlives this one.
                allocation.context = Id::default();
                library.managed.insert(global.name.clone(), (start, global.size));
            }
        }
        Ok(globals)
    }

    pub fn unload(&mut self, id: Id) {
        let Some(module) = self.modules.remove(&id) else { return };
        module.functions.iter().for_each(|function| _ = self.functions.remove(function));
        for (global, &start) in module.program.globals().iter().zip(module.globals.iter()) {
            if !global.managed || module.library.is_none() {
                self.space.release(start);
            }
        }
        if let Some(library) = module.library.and_then(|id| self.libraries.get_mut(&id)) {
            library.modules.remove(&module.context);
        }
    }

    /// Looks up a function, with the settings that it inherits from a library's kernel.
    pub fn function(&mut self, id: Id) -> Result<Function> {
        let mut function =
            self.functions.get(&id).cloned().ok_or_else(|| self.dead_handle("kernel", id))?;
        let ordinal = self.contexts[&function.context].ordinal;
        let inherited = function.kernel.and_then(|id| self.kernels[&id].by_device.get(&ordinal));
        for (&attribute, &value) in inherited.iter().flat_map(|kernel| &kernel.settings) {
            function.settings.entry(attribute).or_insert(value);
        }
        Ok(function)
    }
}
