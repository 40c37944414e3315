//! Checked kernels: their look-up, and the bounds that each launch gives them.
//!
//! `cuda_ptx::check` has confined the device code to those bounds. `signature` holds a kernel's
//! Rust type against its C++ one. Each launch has one of the `records` for its violation, which
//! `description` makes an error of.

mod description;
mod records;
mod signature;

use std::borrow::Cow;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::sync::Arc;

use cuda_compile::internal::{MOST_PARAMS, is_compilers_own};
use description::Description;
use records::LaunchRecords;
pub(crate) use records::{Describe, RecordPlace, ReservedRecord, ViolationRecords};
pub(crate) use signature::Role;

use super::{Args, Kernel, LaunchConfig, Params, Variables};
use crate::error::{Error, Result};
use crate::module::{Module, VariableState};
use crate::stream::Stream;
use crate::tracking::{Access, Use, Uses};

/// A kernel that is confined to its arguments, so that [`Stream::run`] can launch it from safe
/// code. It comes from [`Module::checked_kernel`], and works wherever a [`Kernel`] does.
///
/// It writes only to the buffers that its launch was given mutably, to its own shared and local
/// memory, and to its module's variables. It reads only those and its `In` arguments.
pub struct CheckedKernel<P>(Kernel<P>);

/// What a launch of a checked kernel needs.
pub(super) struct Checks {
    pub describe: Arc<Describe>,
    pub records: LaunchRecords,
    /// The module's variables that it names, and what it may do to each.
    variables: Vec<(Arc<VariableState>, Access)>,
    /// For each parameter, the size of the elements that it points to, or 0.
    element_sizes: Vec<usize>,
    has_short_atomics: bool,
}

impl Module {
    /// The kernel of this name in a module that was compiled with `Program::checked`.
    ///
    /// `P` is held against the kernel's C++ parameters, where those are known: `In<T>` is for a
    /// `const T *`, and `InOut<T>` and `Out<T>` are for a `T *`. A type that is no number, such as
    /// a struct, only has to have the right size.
    ///
    /// # Errors
    ///
    /// As for [`kernel`](Self::kernel), and [`Error::NotCheckable`] with the name and the line of
    /// what could not be confined. [`Error::InvalidArgument`] if the module is not checked, or if
    /// `P` is `Untyped` or has an `Atomic`, a texture or a tensor map.
    pub fn checked_kernel<P: Params>(&self, name: &str) -> Result<CheckedKernel<P>> {
        let plain = || Error::invalid("the module was not compiled with `Program::checked`");
        let kernels = &self.checks().ok_or_else(plain)?.kernels;
        let symbol = self.symbol(name);
        let table = kernels.iter().find(|kernel| kernel.symbol == symbol);
        let table = table.ok_or_else(|| self.no_such_kernel(name))?;
        let refuse =
            |why: &String| Error::NotCheckable { kernel: name.into(), reason: why.clone() };
        let sites = table.sites.as_ref().map_err(refuse)?.clone();
        let unfit = || Error::invalid("a checked kernel takes only buffers and plain values");
        let (roles, layouts) = P::roles().zip(P::LAYOUTS).ok_or_else(unfit)?;
        if let Some(params) = &table.params {
            signature::check(name, params, &roles)?;
        }

        let mut entry = self.entry(name)?;
        // Drop the hidden bounds parameter that the pass appended.
        entry.slots.pop();
        let params = table.params.as_deref().unwrap_or_default();
        entry.check_layouts(&signature::as_placed(layouts, params))?;
        let element_sizes = roles.iter().map(Role::element_size).collect();
        let names = params.iter().map(|param| param.name.clone()).collect();
        let description = Description { kernel: name.into(), names, roles, sites };
        let describe = Arc::new(move |violation: &_| description.error(violation));
        let mut variables = Vec::new();
        for used in &table.variables {
            // A compiler's constant, such as a string, counts as read-only: no handle could clear it.
            if !is_compilers_own(used.symbol.as_bytes()) {
                let access = if used.writes { Access::Write } else { Access::Read };
                variables.push((self.variable_state(&used.symbol), access));
            }
        }
        entry.checks = Some(Checks {
            describe,
            records: LaunchRecords::default(),
            variables,
            element_sizes,
            has_short_atomics: table.has_short_atomics,
        });
        Ok(CheckedKernel(Kernel::of(entry)))
    }
}

impl Stream {
    /// Queues a checked kernel, as [`launch`](Self::launch) does any other.
    ///
    /// An access that is out of bounds or misaligned is skipped, and a load then gives zero. A
    /// failed `assert` ends its thread. The context goes on working, and the launch has
    /// [failed](crate#failures): every read of a buffer that it could write, or of data computed
    /// from one, gives [`Error::Violation`]. So does the next wait for this stream.
    ///
    /// ```
    /// use cuda_rs::{Error, InOut, LaunchConfig, Program, Source};
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// # let stream = gpu.stream()?;
    /// let source = r#"extern "C" __global__ void count(int *x) { x[threadIdx.x] += 1; }"#;
    /// let module = gpu.compile(Program::new(Source::cuda(source)).checked())?;
    /// let count = module.checked_kernel::<(InOut<i32>,)>("count")?;
    ///
    /// let mut x = stream.zeros(3)?;
    /// stream.run(&count, LaunchConfig::new(1, 4), (&mut x,))?;
    /// let error = stream.download(&x).unwrap_err();
    /// assert!(matches!(&error, Error::Violation { details, .. } if details.thread.x == 3));
    /// assert_eq!(
    ///     error.to_string(),
    ///     "count read element 3 of x, which has 3 (block 0, thread 3, source.cu:1)"
    /// );
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for `launch`. [`Error::InvalidArgument`] for an [early
    /// start](LaunchConfig::early_start), and [`Error::NotRecordable`] while another library is
    /// capturing the stream.
    #[inline]
    pub fn run<P>(
        &self,
        kernel: &CheckedKernel<P>,
        config: LaunchConfig,
        args: impl Args<P>,
    ) -> Result<()> {
        // SAFETY: the kernel keeps to the bounds that `launch` gives it, which also refuses an
        // early start and another library's capture. Elements are `Pod`, so a race, a wrong type or
        // a read of unwritten device memory gives only wrong numbers.
        unsafe { self.launch(&kernel.0, config, args) }
    }
}

/// Room for the parameter that the pass adds, and for the pointers to all of a launch's values.
pub(super) struct Bounds {
    words: [MaybeUninit<[u64; 2]>; 1 + MOST_PARAMS],
    values: [*mut c_void; 1 + MOST_PARAMS],
}

impl Bounds {
    #[inline(always)]
    pub fn new() -> Self {
        let words = [MaybeUninit::uninit(); 1 + MOST_PARAMS];
        Self { words, values: [std::ptr::null_mut(); 1 + MOST_PARAMS] }
    }
}

impl Checks {
    /// The values of a launch's parameters followed by its bounds, and the part of the bounds that
    /// is still to be set. `uses` starts with one element for each of the values.
    #[inline(always)]
    pub fn add_bounds<'a>(
        &self,
        bounds: &'a mut Bounds,
        uses: &Uses<'_>,
        values: &[*mut c_void],
    ) -> Result<(&'a mut [*mut c_void], *mut RecordPlace)> {
        let (arguments, others) = uses.split_at(values.len());
        require!(
            others.iter().all(Option::is_none),
            "a checked kernel reaches only its own arguments, and not an `Indirect`'s memory"
        );
        // The driver reads one pair for the place of the record, and one for each parameter.
        let element_sizes = &self.element_sizes[..arguments.len()];
        for (index, used) in arguments.iter().enumerate() {
            let pair = match used {
                Some(used) => self.bounds_of(*used, element_sizes[index])?,
                None => [0, 0],
            };
            bounds.words[1 + index].write(pair);
        }
        let words = bounds.words.as_mut_ptr();
        bounds.values[..values.len()].copy_from_slice(values);
        bounds.values[values.len()] = words.cast();
        Ok((&mut bounds.values[..=values.len()], words.cast()))
    }

    /// The bytes of an argument that may be read, and those that may be written.
    #[inline(always)]
    fn bounds_of(&self, Use { region, access, .. }: Use<'_>, size: usize) -> Result<[u64; 2]> {
        let bytes = (region.len * size) as u64;
        let writable = if access == Access::Write { bytes } else { 0 };
        // Such an atomic writes its neighbour back, which could undo a write of the host's.
        let splits_word = writable != 0 && (region.address | bytes) % 4 != 0;
        if self.has_short_atomics && splits_word && region.allocation.is_on_host() {
            return Err(Error::invalid(
                "for a checked kernel with 16-bit atomics, host memory must start and end at multiples of 4 bytes",
            ));
        }
        Ok([bytes, writable])
    }

    /// The uses of a launch's arguments, and then those of its variables.
    #[inline(always)]
    pub fn with_variables<'a, 'b>(
        &'a self,
        arguments: &'b Uses<'a>,
        which: Variables,
    ) -> Cow<'b, Uses<'a>> {
        let mut uses = Cow::Borrowed(arguments);
        for (variable, access) in &self.variables {
            // Mutant: skip.
            if which == Variables::All || !variable.skip_tracking() {
                uses.to_mut().push(variable.region().used(*access));
            }
        }
        uses
    }
}

impl_debug!(Checks, |checks| element_sizes: checks.element_sizes);

impl<P> Deref for CheckedKernel<P> {
    type Target = Kernel<P>;

    fn deref(&self) -> &Kernel<P> {
        &self.0
    }
}

impl<P> Clone for CheckedKernel<P> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl_debug!(CheckedKernel<P>, |kernel| name: kernel.name());
