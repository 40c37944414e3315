//! Loops and conditions on a flag in a buffer, which the host tests unless they are recorded.

use super::conditional::Conditional;
use crate::compat::ConditionalType;
use crate::error::{Error, Result};
use crate::memory::{Memory, MemoryMut, Slice};
use crate::stream::{Stream, StreamKind};

impl Stream {
    /// Repeats the work of `body` while the one integer in `flag` is not 0. The flag is tested
    /// before each round, and `body` gets it to write.
    ///
    /// On an ordinary stream, each test blocks until the host has read the flag. In a
    /// [recording](crate::Context::record) the device tests it, and a replay never returns to the
    /// host. Then:
    ///
    /// - `body` is called twice, and must queue the same work both times. What it does on the host,
    ///   such as counting or swapping two buffers, would not be repeated, and so is refused where
    ///   that changes its work. Of a loan, only the memory and the [values that it
    ///   names](crate::Replayable::with_values) are compared.
    /// - A buffer that is made in `body` must be dropped in it.
    /// - All that `body` writes counts as computed from the flag, and a fill in it does not make a
    ///   [damaged](crate#failures) buffer sound.
    /// - The loop ends within about 64 rounds of any violation in the replay, as its flag might never be
    ///   cleared. So it does if earlier work has damaged the flag, once the host knows of that. All
    ///   that the loop writes is then damaged.
    ///
    /// The first loop or condition that a context records loads a kernel, which blocks until the
    /// context's work has ended.
    ///
    /// ```
    /// use cuda_rs::{DeviceBuffer, InOut, LaunchConfig, Out, Program, Source, Stream};
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// # let stream = gpu.stream()?;
    /// let source = r#"extern "C" __global__ void triple(int *x, int *again) {
    ///     *x *= 3;
    ///     *again = *x < 100;
    /// }"#;
    /// let module = gpu.compile(Program::new(Source::cuda(source)).checked())?;
    /// let triple = module.checked_kernel::<(InOut<i32>, Out<i32>)>("triple")?;
    /// let grow = |stream: &Stream| -> cuda_rs::Result<DeviceBuffer<i32>> {
    ///     let mut x = stream.alloc(1)?.fill(stream, 1)?;
    ///     let mut again = stream.alloc(1)?.fill(stream, 1)?;
    ///     stream.repeat_while(&mut again, |stream, again| {
    ///         stream.run(&triple, LaunchConfig::new(1, 1), (&mut x, again))
    ///     })?;
    ///     Ok(x)
    /// };
    /// assert_eq!(stream.download(&grow(&stream)?)?, [243]);
    ///
    /// let (mut graph, x) = gpu.record(grow)?;
    /// stream.run_graph(&mut graph)?;
    /// assert_eq!(stream.download(&x)?, [243]);
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The closure's own, and [`Error::InvalidArgument`] unless the flag has one element. On an
    /// ordinary stream, the flag's failure. In a recording, [`Error::NotRecordable`] if `body`
    /// breaks a rule above, has a collective or a library's own allocation, or if this is called
    /// inside a loan; and [`Error::Outdated`] before CUDA 12.3. An error from within `body` fails
    /// the whole recording.
    #[doc(alias("cuGraphAddNode", "cuGraphConditionalHandleCreate", "cudaGraphSetConditional"))]
    pub fn repeat_while<F, E>(
        &self,
        flag: &mut F,
        mut body: impl FnMut(&Stream, &mut F) -> Result<(), E>,
    ) -> Result<(), E>
    where
        F: MemoryMut<Element: Into<i64>>,
        E: From<Error>,
    {
        let StreamKind::Recording(branch) = self.kind() else {
            while self.is_set(flag)? {
                body(self, flag)?;
            }
            return Ok(());
        };
        let mut conditional = Conditional::begin(branch, ConditionalType::While, one(flag)?)?;
        while conditional.begin_call()? {
            body(self, flag)?;
            conditional.end_call(one(flag)?)?;
        }
        Ok(())
    }

    /// Does the work of `body` if the one integer in `flag` is not 0.
    ///
    /// On an ordinary stream, this blocks until the host has read the flag. In a
    /// [recording](crate::Context::record) the device tests it in each replay. There `body` is
    /// called twice whatever the flag, and has the rules of [`repeat_while`](Self::repeat_while).
    ///
    /// ```
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// # let stream = gpu.stream()?;
    /// let mut reset = stream.zeros::<u8>(1)?;
    /// let mut x = stream.upload(&[5, 6])?;
    /// let (mut graph, ()) =
    ///     gpu.record(|stream| stream.run_if(&reset, |stream| stream.fill(&mut x, 0)))?;
    /// stream.run_graph(&mut graph)?;
    /// assert_eq!(stream.download(&x)?, [5, 6]);
    /// stream.fill(&mut reset, 1)?;
    /// stream.run_graph(&mut graph)?;
    /// assert_eq!(stream.download(&x)?, [0, 0]);
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The closure's own, and [`Error::InvalidArgument`] unless the flag has one element. On an
    /// ordinary stream, the flag's failure. In a recording, [`Error::NotRecordable`] for a body that
    /// a loop could not have either, and [`Error::Outdated`] before CUDA 12.3.
    pub fn run_if<F, E>(
        &self,
        flag: &F,
        mut body: impl FnMut(&Stream) -> Result<(), E>,
    ) -> Result<(), E>
    where
        F: Memory<Element: Into<i64>>,
        E: From<Error>,
    {
        let StreamKind::Recording(branch) = self.kind() else {
            return if self.is_set(flag)? { body(self) } else { Ok(()) };
        };
        let flag = one(flag)?;
        let mut conditional = Conditional::begin(branch, ConditionalType::If, flag)?;
        while conditional.begin_call()? {
            body(self)?;
            conditional.end_call(flag)?;
        }
        Ok(())
    }

    fn is_set(&self, flag: &impl Memory<Element: Into<i64>>) -> Result<bool> {
        Ok(self.download(&one(flag)?)?.iter().any(|&byte| byte != 0))
    }
}

/// The bytes of a flag's one element.
fn one(flag: &impl Memory) -> Result<Slice<'_, u8>> {
    let flag = flag.as_slice();
    require!(flag.len() == 1, "a flag must have one element, and this one has {}", flag.len());
    flag.cast()
}
