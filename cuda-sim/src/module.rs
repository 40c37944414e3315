//! Loaded modules and their kernels, and the parsing of an image into one.

use std::sync::Arc;

use cuda_sim_ptx::{KernelInfo, Program};
use cuda_sys::*;

use crate::memory::Kind;
use crate::profile::Device;
use crate::script::SCRIPT;
use crate::state::{Id, State};
use crate::{Result, fatbin};

pub struct Module {
    pub context: Id,
    pub program: Arc<Program>,
    pub globals: Arc<[u64]>,
    /// One for each of the program's kernels.
    pub functions: Vec<Id>,
}

#[derive(Clone)]
pub struct Function {
    pub module: Id,
    pub context: Id,
    pub program: Arc<Program>,
    pub index: usize,
    pub max_dynamic_shared: usize,
}

impl Function {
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
        match threads <= self.max_threads(device) && dynamic <= self.max_dynamic_shared {
            true => device.blocks_per_multiprocessor(threads, self.info().shared_bytes + dynamic),
            false => 0,
        }
    }
}

/// Parses an image for a device. The error has the JIT log.
pub fn compile(image: &[u8], device: &Device) -> std::result::Result<Program, (CUresult, String)> {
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
    let newest = newest_ptx(SCRIPT.as_ref().map_or(0, |script| script.driver_version));
    if (major, minor) > newest {
        let log = format!(
            "Unsupported .version {major}.{minor}; current version is '{}.{}'",
            newest.0, newest.1
        );
        return Err((CUDA_ERROR_UNSUPPORTED_PTX_VERSION, log));
    }
    if !runs_on(target, (program.target_is_exact(), program.target_is_family()), architecture) {
        return Err((
            CUDA_ERROR_INVALID_PTX,
            format!("PTX for sm_{target} cannot run on sm_{architecture}"),
        ));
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
    pub fn load(&mut self, context: Id, program: Program) -> Result<Id> {
        let mut globals = Vec::new();
        for global in program.globals() {
            let kind = if global.managed { Kind::Managed } else { Kind::Device };
            match self.allocate(context, kind, global.size.max(1)) {
                Ok(allocation) => {
                    allocation.name = Some(global.name.clone());
                    globals.push(allocation.start);
                }
                Err(code) => {
                    globals.into_iter().for_each(|start| self.space.release(start));
                    return Err(code);
                }
            }
        }
        for (index, &start) in globals.iter().enumerate() {
            let bytes = program.initial_bytes(index, &globals);
            self.space.starting_at(start).into_iter().for_each(|global| global.initialise(&bytes));
        }

        let (module, program) = (self.new_id(), Arc::new(program));
        let limit = self.device_of(context).limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
        let mut functions = Vec::new();
        for (index, kernel) in program.kernels().iter().enumerate() {
            let (id, max_dynamic_shared) = (self.new_id(), limit - kernel.shared_bytes);
            let function =
                Function { module, context, program: program.clone(), index, max_dynamic_shared };
            self.functions.insert(id, function);
            functions.push(id);
        }
        self.modules
            .insert(module, Module { context, program, globals: globals.into(), functions });
        Ok(module)
    }

    pub fn unload(&mut self, id: Id) {
        let Some(module) = self.modules.remove(&id) else { return };
        module.functions.iter().for_each(|function| _ = self.functions.remove(function));
        module.globals.iter().for_each(|&start| self.space.release(start));
    }

    pub fn function(&mut self, id: Id) -> Result<Function> {
        self.functions.get(&id).cloned().ok_or_else(|| self.dead_handle("kernel", id))
    }
}
