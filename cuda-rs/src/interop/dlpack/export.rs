//! Our buffers as other frameworks' tensors.

use std::ffi::c_void;
use std::sync::Arc;

use super::abi::{CUDA, Description, READ_ONLY};
use super::{DlDataType, DlPack, layout, signed};
use crate::driver::retry_once;
use crate::error::{Error, Refused, Result, checked};
use crate::graph::RecordingThread;
use crate::interop::{AsRaw, Ownership};
use crate::memory::DeviceBuffer;
use crate::release::{self, Cost};
use crate::stream::Stream;
use crate::tracking::{Access, Work};
use crate::types::Number;

/// What one of our tensors keeps alive. Its drop is the end of the framework's use.
struct Export<T: Number> {
    /// `Some` until the drop.
    parts: Option<(Arc<DeviceBuffer<T>>, Stream)>,
    access: Access,
}

/// A checked shape, its strides and its rank, and the stream that the framework's use ends on.
type Prepared = (Vec<i64>, Vec<i64>, i32, Stream);

impl Stream {
    /// Turns a buffer into a row-major tensor, for a framework that will use it on this stream.
    /// When that deletes it, the memory is freed after the work that this stream then has. Until
    /// then the tensor holds a clone of the stream.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if the shape does not match the length, [`Error::InUse`] while a
    /// recorded graph uses the buffer, and [`Error::Unreachable`] if this stream cannot reach it.
    ///
    /// Any [failure](crate#failures) that the buffer is known to have. This does not block, so a
    /// failure of work that has not ended comes from this stream's next wait instead.
    pub fn export_dlpack<T: Number>(
        &self,
        buffer: DeviceBuffer<T>,
        shape: &[usize],
    ) -> Result<DlPack, Refused<DeviceBuffer<T>>> {
        let (buffer, prepared) =
            checked(buffer, |buffer| self.prepare(buffer, shape, Access::Write))?;
        Ok(tensor(Arc::new(buffer), prepared, Access::Write))
    }

    /// Like [`export_dlpack`](Self::export_dlpack), but the tensor is read-only, and shares the
    /// buffer. It holds a clone of the `Arc`, so you can go on reading the buffer, and can write it
    /// again once the framework has deleted the tensor.
    ///
    /// # Errors
    ///
    /// Those of `export_dlpack`.
    ///
    /// # Safety
    ///
    /// Whoever gets the tensor does not write it. Its flag does not see to that, as PyTorch ignores
    /// the flag, and the older form of DLPack has none. For a framework that may write, export a
    /// copy: `stream.export_dlpack(stream.upload(&*buffer)?, shape)`.
    pub unsafe fn share_dlpack<T: Number>(
        &self,
        buffer: &Arc<DeviceBuffer<T>>,
        shape: &[usize],
    ) -> Result<DlPack> {
        Ok(tensor(buffer.clone(), self.prepare(buffer, shape, Access::Read)?, Access::Read))
    }

    /// Does all of an export that can fail. For a write, the caller owns the buffer.
    fn prepare<T: Number>(
        &self,
        buffer: &DeviceBuffer<T>,
        shape: &[usize],
        access: Access,
    ) -> Result<Prepared> {
        buffer.region().allocation.check_not_in_graph()?;
        let shape = signed(shape);
        let len = buffer.len();
        let bad = || Error::invalid(format!("{len} elements do not have the shape {shape:?}"));
        let (strides, _) =
            layout::packed(&shape).filter(|(_, count)| *count == len).ok_or_else(bad)?;
        let rank = shape.len().try_into().map_err(|_| bad())?;
        self.outcome_of(buffer.region()).report()?;
        // The framework's use counts as work of this stream, and may pass a failure on.
        let export = Work::Unrecordable { what: "an export", queue: &mut || Ok(()) };
        // SAFETY: it queues nothing.
        unsafe { self.submit(export, &[buffer.region().used(access)]) }?;
        if self.as_raw() != cuda_sys::CU_STREAM_PER_THREAD {
            return Ok((shape, strides, rank, self.clone()));
        }
        // Any thread may delete the tensor, and the legacy stream comes after each thread's own.
        // SAFETY: the legacy stream lives as long as its context.
        let legacy =
            unsafe { self.context().adopt_stream(std::ptr::null_mut(), Ownership::Borrowed) }?;
        Ok((shape, strides, rank, legacy))
    }
}

fn tensor<T: Number>(buffer: Arc<DeviceBuffer<T>>, prepared: Prepared, access: Access) -> DlPack {
    let (shape, strides, rank, stream) = prepared;
    let description = Description {
        data: buffer.address() as *mut c_void,
        device: [CUDA, buffer.region().allocation.context().device().ordinal() as i32],
        rank,
        data_type: DlDataType::of::<T>(),
        shape: shape.as_ptr(),
        strides: strides.as_ptr(),
        byte_offset: 0,
    };
    let flags = if access == Access::Read { READ_ONLY } else { 0 };
    let export = Export { parts: Some((buffer, stream)), access };
    // A `Vec`'s elements stay where they are when it moves.
    DlPack::new(description, flags, (export, shape, strides))
}

impl<T: Number> Drop for Export<T> {
    fn drop(&mut self) {
        let Some((buffer, stream)) = self.parts.take() else { return };
        let access = self.access;
        release::run(Cost::Quick, move || {
            // The framework's work is an access, which a free or a write must come after.
            let note = || {
                let _not_recording = RecordingThread::enter(None);
                let uses = [buffer.region().used(access)];
                // SAFETY: it queues nothing.
                unsafe { stream.submit(Work::OrderOnly { what: "a deleter" }, &uses) }
            };
            if retry_once(note).is_err() {
                std::mem::forget(buffer);
            }
        });
    }
}
