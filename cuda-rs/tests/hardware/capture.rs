//! Another library's stream capture, beside our background threads.

use cuda_rs::*;
use cuda_sys::*;

use crate::common::{Foreign, Rig, block_on, succeeds, within};

#[test]
#[ignore = "needs a real GPU"]
fn pending_futures_and_uploads_do_not_spoil_a_capture() -> Result<()> {
    let rig = Rig::new()?;
    let (foreign, mut graph) = (Foreign::new(&rig.gpu)?, std::ptr::null_mut());
    let mut buffer = rig.stream.upload(&[0u32])?;
    rig.stall(&rig.stream)?;
    rig.stream.copy(&[7], &mut buffer)?;
    let download = rig.stream.download_async(&buffer);
    // SAFETY: the stream is alive, and we give it no work while it is captured.
    let downloaded = within(&rig.gpu, || unsafe {
        succeeds(cuStreamBeginCapture(foreign.raw, CU_STREAM_CAPTURE_MODE_GLOBAL));
        let downloaded = block_on(download);
        succeeds(cuStreamEndCapture(foreign.raw, &mut graph));
        succeeds(cuGraphDestroy(graph));
        downloaded
    });
    assert_eq!(downloaded?, [7]);
    Ok(())
}
