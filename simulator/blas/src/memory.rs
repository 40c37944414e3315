//! The device's memory, as a running kernel reaches it: through the simulator, a column at a time.

use std::ffi::c_void;

use crate::job::Matrix;

/// An access that the simulator has refused. The simulator knows why, and fails the launch.
pub struct Fault;

/// `cuSimMemory` in `docs/simulator.md`. One is only ever lent by the simulator, for one launch.
#[repr(C)]
pub struct Memory {
    launch: *mut c_void,
    read: unsafe extern "C" fn(*mut c_void, u64, *mut u8, usize) -> bool,
    write: unsafe extern "C" fn(*mut c_void, u64, *const u8, usize) -> bool,
}

impl Memory {
    pub fn read(&self, matrix: &Matrix, batch: usize, column: usize) -> Result<Vec<f64>, Fault> {
        let element = matrix.layout.element;
        let address = matrix.column_address(batch, column);
        let mut bytes = vec![0; matrix.layout.rows * element.size()];
        // SAFETY: the launch is running, and the vector has that many bytes.
        let is_read = unsafe { (self.read)(self.launch, address, bytes.as_mut_ptr(), bytes.len()) };
        if is_read { Ok(element.decode(&bytes)) } else { Err(Fault) }
    }

    pub fn write(
        &self,
        matrix: &Matrix,
        batch: usize,
        column: usize,
        values: &[f64],
    ) -> Result<(), Fault> {
        let address = matrix.column_address(batch, column);
        let bytes = matrix.layout.element.encode(values);
        // SAFETY: the launch is running, and the vector has that many bytes.
        let is_written = unsafe { (self.write)(self.launch, address, bytes.as_ptr(), bytes.len()) };
        if is_written { Ok(()) } else { Err(Fault) }
    }
}
