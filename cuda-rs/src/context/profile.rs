//! Tells a profiler which part of the program to measure.

use super::Context;
use crate::compat;
use crate::error::Result;

impl Context {
    /// Starts a profiler's collection for this context. With no profiler, it does nothing.
    ///
    /// Nsight Systems heeds it with `--capture-range=cudaProfilerApi`, and Nsight Compute with
    /// `--profile-from-start=off`.
    ///
    /// ```
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// gpu.start_profile()?;
    /// gpu.stream()?.zeros::<f32>(1 << 10)?;
    /// gpu.synchronize()?;
    /// gpu.stop_profile()?;
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    pub fn start_profile(&self) -> Result<()> {
        let _current = self.enter()?;
        compat::call_profiler("cuProfilerStart")
    }

    /// Stops a profiler's collection for this context. It does not wait for queued work.
    pub fn stop_profile(&self) -> Result<()> {
        let _current = self.enter()?;
        compat::call_profiler("cuProfilerStop")
    }
}
