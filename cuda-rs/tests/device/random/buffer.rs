//! A random program's buffers, each with its model.

use std::ops::Range;

use cuda_rs::*;

pub const LEN: usize = 48;

pub enum Storage {
    Device(DeviceBuffer<u32>),
    Host(HostBuffer<u32>),
}

/// A buffer, and what it would hold if each step ran to its end before the next began.
pub struct Buffer {
    pub storage: Storage,
    pub model: Vec<u32>,
    pub is_damaged: bool,
}

impl Buffer {
    pub fn sound(storage: Storage, model: Vec<u32>) -> Self {
        Self { storage, model, is_damaged: false }
    }

    pub fn is_on_host(&self) -> bool {
        matches!(self.storage, Storage::Host(_))
    }

    pub fn drop_later(self) {
        match self.storage {
            Storage::Device(buffer) => buffer.drop_later(),
            Storage::Host(buffer) => buffer.drop_later(),
        }
    }

    pub fn whole(&self) -> Result<Slice<'_, u32>> {
        self.part(0..LEN)
    }

    pub fn whole_mut(&mut self) -> Result<SliceMut<'_, u32>> {
        self.part_mut(0..LEN)
    }

    /// The model's side of a copy of all of `from`.
    pub fn copy_model(&mut self, from: &Self) {
        self.model.clone_from(&from.model);
        self.is_damaged = from.is_damaged;
    }

    pub fn part(&self, range: Range<usize>) -> Result<Slice<'_, u32>> {
        match &self.storage {
            Storage::Device(buffer) => buffer.slice(range),
            Storage::Host(buffer) => buffer.slice(range),
        }
    }

    pub fn part_mut(&mut self, range: Range<usize>) -> Result<SliceMut<'_, u32>> {
        match &mut self.storage {
            Storage::Device(buffer) => buffer.slice_mut(range),
            Storage::Host(buffer) => buffer.slice_mut(range),
        }
    }

    pub fn check(&self, stream: &Stream, by_view: bool) -> Result<()> {
        let read = match &self.storage {
            Storage::Host(buffer) if by_view => buffer.read().map(|view| view.to_vec()),
            _ => stream.download(&self.whole()?),
        };
        expect(read, &self.model, self.is_damaged)
    }

    /// Checks that it is damaged as the model says, and then its values whether it is or not.
    pub fn check_and_clear(&mut self, stream: &Stream) -> Result<()> {
        self.check(stream, true)?;
        if std::mem::take(&mut self.is_damaged) {
            stream.clear_failure(&mut self.whole_mut()?)?;
            self.check(stream, true)?;
        }
        Ok(())
    }
}

/// Asserts that a read has given a failure if its data is damaged, and otherwise these values.
#[track_caller]
pub fn expect(read: Result<Vec<u32>>, model: &[u32], is_damaged: bool) -> Result<()> {
    match read {
        Err(Error::Violation { .. } | Error::Library { .. }) => {
            assert!(is_damaged, "sound data gave a failure")
        }
        Ok(values) => {
            assert!(!is_damaged, "damaged data gave `Ok`");
            assert_eq!(values, model);
        }
        Err(other) => return Err(other),
    }
    Ok(())
}

pub fn sum_of(a: &Buffer, b: &Buffer) -> Vec<u32> {
    a.model.iter().zip(&b.model).map(|(x, y)| x.wrapping_add(*y)).collect()
}
