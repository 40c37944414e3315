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
    /// [recording](crate::Context::record) the device tests it, and the loop runs without the
    /// host. Then:
    ///
    /// - The device repeats the work of `body`, and not its host code, so keep the loop's state in
    ///   buffers. `body` is called at least twice, and is refused if the calls queue different
    ///   work, as after swapping two buffers. That check misses a change which shows only later.
    /// - A buffer that is made in `body` must be dropped in it, and `body` must write the flag.
    /// - A replay does not reset the flag, so set it in the recording.
    /// - If the flag is [damaged](crate#failures), so is every buffer that `body` writes. A fill in
    ///   `body` makes no damaged buffer sound.
    /// - After any violation in the replay, or once the host learns that earlier work has damaged
    ///   the flag, the loop stops within about 64 rounds, as it might never end otherwise. If its
    ///   flag is still set then, every buffer that it writes is damaged.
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
    /// ordinary stream, a damaged flag gives its failure. In a recording, [`Error::NotRecordable`]
    /// if `body` breaks a rule above, has a collective or a library's own allocation, or if this is
    /// called inside a loan; and [`Error::Outdated`] before CUDA 12.3. An error from within `body`
    /// fails the whole recording.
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
    /// called at least twice whatever the flag, so its host code must change nothing. The rules of
    /// [`repeat_while`](Self::repeat_while) for buffers and failures hold too.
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
    /// ordinary stream, a damaged flag gives its failure. In a recording, [`Error::NotRecordable`]
    /// if the calls of `body` queue different work, or if it keeps a buffer that it has made, has a
    /// collective or a library's own allocation; and [`Error::Outdated`] before CUDA 12.3.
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
