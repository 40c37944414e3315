use std::io::{Read, Write};
use std::process::{Command, Stdio};

use cuda_rs::*;

use crate::common::Rig;

#[test]
#[ignore = "needs a real GPU"]
fn another_process_reads_and_writes_a_shared_buffer() -> Result<()> {
    let rig = Rig::new()?;
    if std::env::var_os("TEST_WORKER").is_some() {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).unwrap();
        assert_fails!(SharedHandle::from_bytes(&bytes[1..]), InvalidArgument, "not 71");
        let handle = SharedHandle::from_bytes(&bytes)?;
        // SAFETY: the parent keeps its buffer, and leaves it alone until this process has ended.
        let mut shared = unsafe {
            assert_fails!(rig.gpu.open_shared::<u64>(&handle), InvalidArgument, "12 bytes");
            rig.gpu.open_shared::<u32>(&handle)
        }?;
        let copy = rig.stream.upload(&shared)?;
        rig.stall(&rig.stream)?;
        return rig.add(&rig.stream, (&copy, &copy), &mut shared, 3);
    }
    // SAFETY: this process's work ends before the worker starts, and resumes after it has ended.
    let (mut shared, handle) = unsafe { rig.gpu.shared::<u32>(3) }?;
    rig.stream.copy(&[20, 21], &mut shared.slice_mut(1..)?)?;
    let mut worker = Command::new(std::env::current_exe().unwrap());
    worker.args(["--include-ignored", "another_process_reads"]).env("TEST_WORKER", "1");
    let mut worker = worker.stdin(Stdio::piped()).spawn().unwrap();
    worker.stdin.take().unwrap().write_all(handle.as_bytes()).unwrap();
    assert!(worker.wait().unwrap().success());
    assert_eq!(rig.stream.download(&shared)?, [0, 40, 42]);
    Ok(())
}
