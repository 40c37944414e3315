//! The driver operations that make up a fill, for a stream or for a graph.
//!
//! The driver repeats only 1, 2 or 4 aligned bytes. Any other pattern is written to the start of
//! the memory, and then spread over the rest: by a small kernel if that is loaded, and otherwise by
//! copies that double it.

use std::ffi::c_void;

use cuda_sys::{CUDA_KERNEL_NODE_PARAMS, CUfunc_st, CUfunction, CUmod_st, CUstream};
use once_cell::sync::OnceCell;

use crate::context::{Context, Owned};
use crate::driver::Handle;
use crate::error::Result;
use crate::release::Cost;
use crate::stream::Activity;

/// Below this many bytes, doubling takes too few copies to be worth loading the kernel.
const LOAD_KERNEL_AT: usize = 64 << 10;
const BLOCK: u32 = 256;

#[derive(Clone, Copy, Debug)]
pub(crate) enum FillOp {
    /// Repeats the first `width` bytes of `value`, which are 1, 2 or 4.
    Set {
        to: u64,
        value: u32,
        width: usize,
        count: usize,
    },
    Copy {
        to: u64,
        from: u64,
        bytes: usize,
    },
    /// A launch of `spread.ptx`.
    Spread {
        kernel: CUfunction,
        arguments: [u64; 5],
    },
}

/// Filling `bytes` at `address` with a pattern, whose length divides that.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fill<'a> {
    pub address: u64,
    pub pattern: &'a [u8],
    pub bytes: usize,
}

/// A context's copy of `spread.ptx`, or `None` if the driver has refused it.
#[derive(Default)]
struct SpreadKernel(OnceCell<Option<Loaded>>);

type Loaded = (Owned<Handle<CUmod_st>>, Handle<CUfunc_st>);

impl Fill<'_> {
    /// The widths in which the driver can set this memory, widest first.
    fn widths(self) -> impl Iterator<Item = usize> {
        let (address, len) = (self.address, self.pattern.len());
        [4, 2, 1].into_iter().filter(move |&width| address % width as u64 == 0 && len % width == 0)
    }

    fn set(to: u64, piece: &[u8], count: usize) -> FillOp {
        let value = piece.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte));
        FillOp::Set { to, value, width: piece.len(), count }
    }

    /// The one memset that does it all, if there is one.
    pub fn as_memset(self) -> Option<FillOp> {
        let repeats =
            |&width: &usize| self.pattern.chunks(width).all(|it| it == &self.pattern[..width]);
        let width = self.widths().find(repeats)?;
        Some(Self::set(self.address, &self.pattern[..width], self.bytes / width))
    }

    /// All of the fill, with no help from the host.
    pub fn operations(self, context: &Context) -> Vec<FillOp> {
        if self.bytes == 0 {
            return Vec::new();
        }
        self.as_memset().map(|memset| vec![memset]).unwrap_or_else(|| {
            let width = self.widths().next().unwrap_or(1);
            let pieces = self.pattern.chunks(width).zip((self.address..).step_by(width));
            let sets = pieces.map(|(piece, to)| Self::set(to, piece, 1));
            sets.chain(self.spread(context, self.pattern.len())).collect()
        })
    }

    /// The rest of the fill, after its first `written` bytes, which are whole patterns.
    pub fn spread(self, context: &Context, written: usize) -> Vec<FillOp> {
        let Self { address, bytes, .. } = self;
        if let Some(kernel) = (written < bytes).then(|| spread_kernel(context, bytes)).flatten() {
            let period = self.pattern.len();
            let threads = (bytes / 64).clamp(1, 1 << 19).next_multiple_of(period) as u64;
            let [start, end] = [written, bytes].map(|offset| address + offset as u64);
            let arguments = [address, period as u64, start, end, threads];
            return vec![FillOp::Spread { kernel, arguments }];
        }
        let doublings = std::iter::successors(Some(written), |done| done.checked_mul(2));
        let copy = |done: usize| FillOp::Copy {
            to: address + done as u64,
            from: address,
            bytes: done.min(bytes - done),
        };
        doublings.take_while(|&done| done < bytes).map(copy).collect()
    }
}

/// Loading a module stalls every launch until the context's work has ended, so the kernel is loaded
/// only while the context is idle.
fn spread_kernel(context: &Context, bytes: usize) -> Option<CUfunction> {
    const PTX: &str = concat!(include_str!("spread.ptx"), "\0");
    let loaded = context.extension::<SpreadKernel>();
    let is_idle = || context.extension::<Activity>().running_work().is_none();
    if loaded.0.get().is_none() && bytes >= LOAD_KERNEL_AT && is_idle() {
        let _current = context.enter().ok()?;
        // SAFETY: both texts end in a NUL. The module is unloaded after the context's last
        // synchronisation, when no graph is left either.
        let load = || unsafe {
            let module = Handle(get!(cuModuleLoadData(_, PTX.as_ptr().cast())).ok()?);
            let module = context.own(module, Cost::ContextWait, |it| call!(cuModuleUnload(it.0)));
            let kernel = get!(cuModuleGetFunction(_, module.0, c"spread".as_ptr())).ok()?;
            Some((module, Handle(kernel)))
        };
        loaded.0.get_or_init(load);
    }
    loaded.0.get()?.as_ref().map(|(_, kernel)| kernel.0)
}

/// Calls `launch` on the parameters of a [`FillOp::Spread`], which point into this call's frame.
pub(crate) fn with_kernel_params<T>(
    kernel: CUfunction,
    mut arguments: [u64; 5],
    launch: impl FnOnce(&CUDA_KERNEL_NODE_PARAMS) -> T,
) -> T {
    let mut params = CUDA_KERNEL_NODE_PARAMS::default();
    let blocks = arguments[4].div_ceil(BLOCK.into()) as u32;
    (params.gridDimX, params.gridDimY, params.gridDimZ) = (blocks, 1, 1);
    (params.blockDimX, params.blockDimY, params.blockDimZ) = (BLOCK, 1, 1);
    let mut pointers = arguments.each_mut().map(|it| std::ptr::from_mut(it).cast::<c_void>());
    (params.func, params.kernelParams) = (kernel, pointers.as_mut_ptr());
    launch(&params)
}

impl FillOp {
    /// # Safety
    ///
    /// `stream` is alive and current, and may write all that the operation touches.
    pub(super) unsafe fn queue(self, stream: CUstream) -> Result<()> {
        // SAFETY: the caller vouches for the memory, which `Fill` has kept aligned. The kernel
        // reads the pattern and writes from `start` to `end`, which do not overlap.
        unsafe {
            match self {
                Self::Set { to, value, width, count } => match width {
                    4 => call!(cuMemsetD32Async(to, value, count, stream)),
                    2 => call!(cuMemsetD16Async(to, value as u16, count, stream)),
                    _ => call!(cuMemsetD8Async(to, value as u8, count, stream)),
                },
                Self::Copy { to, from, bytes } => call!(cuMemcpyAsync(to, from, bytes, stream)),
                Self::Spread { kernel, arguments } => with_kernel_params(kernel, arguments, |it| {
                    let (grid, values, extra) =
                        (it.gridDimX, it.kernelParams, std::ptr::null_mut());
                    call!(cuLaunchKernel(kernel, grid, 1, 1, BLOCK, 1, 1, 0, stream, values, extra))
                }),
            }
        }
    }
}
