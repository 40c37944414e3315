//! The names of a module's kernels.

use cuda_compile::internal::{KernelNames, Match};

use super::Module;
use crate::compat;
use crate::driver::text_in;
use crate::error::{Error, Result};

impl Module {
    /// A name for each of its kernels, in sorted order, by which [`kernel`](Self::kernel) or
    /// [`checked_kernel`](Self::checked_kernel) finds it.
    ///
    /// An overloaded name is followed by its parameters. A kernel whose C++ name cannot be read, or
    /// is not its alone even then, is listed by its symbol. A checked module also lists the kernels
    /// that were refused.
    ///
    /// ```
    /// use cuda_rs::Source;
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// let module = gpu.compile(Source::cuda(
    ///     "namespace math { __global__ void negate(float *x) { *x = -*x; } }
    ///      __global__ void clear(float *x) { *x = 0; }
    ///      __global__ void clear(int *x) { *x = 0; }",
    /// ))?;
    /// assert_eq!(module.kernels()?, ["clear(float *)", "clear(int *)", "math::negate"]);
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The driver is asked only if no kernel can be read from the image, as in a fatbin that is
    /// compressed with zstd. That fails after a fault, or in a stream's callback.
    #[doc(alias("cuModuleEnumerateFunctions", "cuModuleGetFunctionCount", "cuFuncGetName"))]
    pub fn kernels(&self) -> Result<Vec<String>> {
        Ok(self.kernel_names()?.all())
    }

    /// The symbol of the kernel with this name. An unknown name is returned as it is.
    pub(crate) fn kernel_symbol<'a>(&'a self, name: &'a str) -> Result<&'a str> {
        let symbol = self.symbol(name);
        if symbol != name || self.declared(symbol).is_some() {
            return Ok(symbol);
        }
        let names = self.kernel_names()?;
        if names.has_symbol(name) {
            return Ok(name);
        }
        match names.find(name) {
            Match::None => Ok(name),
            Match::One(symbol) => Ok(symbol),
            Match::Several(candidates) => {
                Err(Error::AmbiguousKernel { name: name.into(), candidates })
            }
        }
    }

    pub(crate) fn no_such_kernel(&self, name: &str) -> Error {
        Error::NoSuchKernel { name: name.into(), known: self.kernels().unwrap_or_default() }
    }

    fn kernel_names(&self) -> Result<&KernelNames> {
        if let Some(names) = self.0.kernel_names.get() {
            return Ok(names);
        }
        let symbols = self.kernel_symbols()?;
        Ok(self.0.kernel_names.get_or_init(|| KernelNames::new(&symbols, &self.0.names)))
    }

    fn kernel_symbols(&self) -> Result<Vec<String>> {
        // A checked module's code lacks the kernels that were refused.
        if let Some(table) = self.checks() {
            return Ok(table.kernels.iter().map(|kernel| kernel.symbol.clone()).collect());
        }
        let in_image = &self.0.symbols.declared;
        if !in_image.is_empty() {
            return Ok(in_image.keys().map(|symbol| text_in(symbol)).collect());
        }
        let _current = self.context().enter()?;
        // SAFETY: `self` keeps the module alive, and its context is current.
        unsafe { compat::kernel_symbols(self.raw()) }
    }
}
