//! Ordinary memory that is handed over to a [`HostBuffer`].

use std::mem::ManuallyDrop;

use bytemuck::Pod;
use cuda_sys::{CU_MEMHOSTREGISTER_DEVICEMAP, CU_MEMHOSTREGISTER_PORTABLE};

use super::allocation::refused;
use super::{Allocation, Kind, Owner, Place, bytes_for};
use crate::context::Context;
use crate::device::attribute;
use crate::driver::insist;
use crate::error::{Refused, Result};
use crate::memory::HostBuffer;

struct Registration {
    address: u64,
    context: Context,
    owner: ManuallyDrop<Owner>,
}

impl Context {
    /// Takes over ordinary memory, such as a `Vec` or a mapped file, and pins it where it is. It is
    /// dropped after the buffer.
    ///
    /// ```
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// let mut pinned = gpu.register(vec![1u32, 2, 3])?;
    /// gpu.stream()?.fill(&mut pinned.slice_mut(1..)?, 9)?;
    /// assert_eq!(*pinned.read()?, [1, 9, 9]);
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    #[doc(alias = "cuMemHostRegister")]
    pub fn register<T: Pod, O: AsMut<[T]> + Send + 'static>(
        &self,
        memory: O,
    ) -> Result<HostBuffer<T>, Refused<O>> {
        self.take_over(memory, Place::Registered)
    }

    /// Takes over ordinary memory, for a device with pageable memory access to use as it is.
    pub fn pageable<T: Pod, O: AsMut<[T]> + Send + 'static>(
        &self,
        memory: O,
    ) -> Result<HostBuffer<T>, Refused<O>> {
        self.take_over(memory, Place::Pageable)
    }

    fn take_over<T: Pod, O: AsMut<[T]> + Send + 'static>(
        &self,
        memory: O,
        place: Place,
    ) -> Result<HostBuffer<T>, Refused<O>> {
        let memory = Box::into_raw(Box::new(memory));
        // SAFETY: the box is ours. It is not touched again until the borrow of its elements has
        // ended.
        let elements = unsafe { (*memory).as_mut() };
        let (len, address) = (elements.len(), elements.as_mut_ptr() as u64);
        let opened = bytes_for::<T>(len).and_then(|bytes| {
            if let Place::Pageable = place {
                return self
                    .device()
                    .require(attribute::PAGEABLE_MEMORY_ACCESS, "using ordinary memory");
            }
            self.device().require(attribute::HOST_REGISTRATION, "registering memory")?;
            let (_current, flags) =
                (self.enter()?, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
            match bytes {
                0 => Ok(()),
                // SAFETY: the memory is ours to write, and stays so until it is unregistered.
                _ => unsafe { call!(cuMemHostRegister(address as *mut _, bytes, flags)) }
                    .map_err(refused(bytes)),
            }
        });
        if let Err(error) = opened {
            // SAFETY: the pointer is from a box, and the driver has no part in the memory.
            return Err(Refused { error, value: *unsafe { Box::from_raw(memory) } });
        }
        // SAFETY: the pointer is from a box.
        let mut owner = unsafe { Owner::from_raw(memory) };
        if let (Place::Registered, 1..) = (place, len) {
            owner = Owner::new(Registration {
                address,
                context: self.clone(),
                owner: ManuallyDrop::new(owner),
            });
        }
        // SAFETY: the elements are borrowed exclusively from the owner, for as long as that is
        // kept.
        Ok(unsafe {
            HostBuffer::of(Allocation::adopt(self, address, Kind::Held(place, owner)), len)
        })
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let Ok(_current) = insist(|| self.context.enter()) else { return };
        // SAFETY: no work uses the memory. It is freed only if the driver has let go of it.
        unsafe {
            if call!(cuMemHostUnregister(self.address as *mut _)).is_ok() {
                ManuallyDrop::drop(&mut self.owner);
            }
        }
    }
}
