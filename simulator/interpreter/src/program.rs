//! A loaded module, and the description of a launch.

use std::fmt;

use crate::{Fault, Host, LoadError, exec, ir, load};

/// A module of PTX, ready to run.
pub struct Program(pub(crate) ir::Module);

/// What a driver needs to know of a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelInfo {
    /// The name after `.entry`.
    pub name: String,
    /// The offset and the size of each parameter.
    pub params: Vec<(usize, usize)>,
    /// The static shared memory of the kernel and of the functions that it may call.
    pub shared_bytes: usize,
    /// The local memory that the kernel itself declares.
    pub local_bytes: usize,
    /// The product of `.maxntid`.
    pub max_threads: Option<u32>,
    /// `.reqntid`.
    pub required_block: Option<[u32; 3]>,
    /// `.reqnctapercluster`.
    pub required_cluster: Option<[u32; 3]>,
    /// `.maxclusterrank`.
    pub max_cluster: Option<u32>,
    /// `.explicitcluster`.
    pub needs_cluster: bool,
}

/// A variable in the `.global` or `.const` space, for which the driver provides memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GlobalInfo {
    /// Its name.
    pub name: String,
    /// Its size in bytes.
    pub size: usize,
    /// Its alignment in bytes.
    pub align: usize,
    /// Whether it has the attribute `.managed`.
    pub managed: bool,
    /// Whether it is in the `.const` space.
    pub constant: bool,
}

/// One launch of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// An index into [`Program::kernels`].
    pub kernel: usize,
    /// The number of blocks in each dimension.
    pub grid: [u32; 3],
    /// The number of threads in each dimension of a block.
    pub block: [u32; 3],
    /// The dynamic shared memory of a block.
    pub shared_bytes: usize,
    /// The arguments, at the offsets in [`KernelInfo::params`].
    pub params: &'a [u8],
    /// The device address of each of [`Program::globals`].
    pub globals: &'a [u64],
    /// Whether all blocks run at once, and may synchronise.
    pub cooperative: bool,
    /// The number of multiprocessors, which bounds how many blocks can wait for each other.
    pub multiprocessors: u32,
    /// Shuffles the order of blocks and warps with this seed, to expose missing synchronisation.
    pub seed: Option<u64>,
    /// Whether to look for races and the like.
    pub checks: Checks,
}

/// What a launch does about races, reads of unwritten memory, overruns of a shared array, and
/// barriers in divergent code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checks {
    /// It does not look for them.
    Off,
    /// It gives each to [`Host::report`], once for each place in a program.
    Report,
    /// It also fails, after it has run to its end.
    Error,
}

impl Program {
    /// Loads PTX, which ends at the first NUL if it has one.
    pub fn parse(text: &[u8]) -> Result<Program, LoadError> {
        load::module(text).map(Program)
    }

    /// The major and minor number after `.version`.
    pub fn version(&self) -> (u32, u32) {
        self.0.version
    }

    /// The number after `.target`: 75 for `sm_75`, 90 for `sm_90a`.
    pub fn target(&self) -> u32 {
        self.0.target
    }

    /// Whether the target has the suffix `a`, which ties it to one architecture.
    pub fn target_is_exact(&self) -> bool {
        self.0.target_is_exact
    }

    /// Whether the target has the suffix `f`, which ties it to one family of architectures.
    pub fn target_is_family(&self) -> bool {
        self.0.target_is_family
    }

    /// The kernels, in the order of their definitions.
    pub fn kernels(&self) -> &[KernelInfo] {
        &self.0.kernel_infos
    }

    /// The variables in the `.global` and `.const` spaces.
    pub fn globals(&self) -> &[GlobalInfo] {
        &self.0.globals
    }

    /// The initial contents of global `index`, given the device address of each global.
    ///
    /// The result may be shorter than the variable, whose other bytes are zero.
    ///
    /// # Panics
    ///
    /// If there is no such global, or `addresses` lacks one to which it points.
    pub fn initial_bytes(&self, index: usize, addresses: &[u64]) -> Vec<u8> {
        let image = &self.0.images[index];
        let mut bytes = image.bytes.clone();
        for pointer in &image.pointers {
            let address = addresses[pointer.global].wrapping_add(pointer.addend);
            let value = cuda_ptx::masked(address, pointer.mask).to_le_bytes();
            bytes[pointer.at..][..pointer.size].copy_from_slice(&value[..pointer.size]);
        }
        bytes
    }

    /// Runs a kernel until it has ended or faulted. Several may run at once on different threads.
    ///
    /// # Panics
    ///
    /// If `launch` names no kernel of this program, or lacks the address of a global.
    pub fn run(&self, launch: &Launch<'_>, host: &dyn Host) -> Result<(), Fault> {
        exec::run(&self.0, launch, host, u64::MAX)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("kernels", &self.kernels()).finish_non_exhaustive()
    }
}
