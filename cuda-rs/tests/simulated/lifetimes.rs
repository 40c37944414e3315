//! What the program has dropped is gone once its work has ended.

use cuda_rs::*;

use crate::busy::{eventually, hold, while_held};
use crate::common::{Rig, block_on};
use crate::control::{self, alone, live, threads_named};

#[test]
fn a_buffer_keeps_neither_its_dropped_stream_nor_its_events() {
    alone(&[], || -> Result<()> {
        let Rig { gpu, stream: busy, .. } = &Rig::new()?;
        let buffers = while_held(busy, || {
            let start = busy.record()?;
            let make = |value: u32| {
                let stream = gpu.stream()?;
                stream.wait_for(&start).and_then(|()| stream.alloc(1)?.fill(&stream, value))
            };
            let buffers = (0..300).map(make).collect::<Result<Vec<_>>>()?;
            assert_eq!([live("stream"), live("event")], [1, 301]);
            Ok(buffers)
        })?;
        eventually(|| live("event") == 0);
        assert_eq!(busy.download(&buffers[299])?, [299]);
        Ok(())
    });
}

#[test]
fn a_buffer_keeps_no_context_but_its_own() {
    alone(&[], || -> Result<()> {
        let Rig { gpu, stream, .. } = &Rig::new()?;
        let (weights, mut output) = (stream.upload(&[7u32])?, stream.zeros(1)?);
        for _ in 0..20 {
            let other = gpu.device().create_context()?.stream()?;
            (0..20).try_for_each(|_| other.copy(&weights, &mut output))?;
            drop(other.download_async(&weights));
        }
        eventually(|| [live("context"), live("stream")] == [1, 1]);
        assert_eq!(stream.download(&output)?, [7]);
        Ok(())
    });
}

#[test]
fn events_and_futures_that_have_ended_do_not_pile_up() {
    alone(&[], || -> Result<()> {
        let Rig { gpu, stream, .. } = &Rig::new()?;
        let (other, mut buffer) = (gpu.stream()?, stream.zeros::<u32>(1)?);
        for value in 0..300 {
            stream.copy(&[value], &mut buffer)?;
            block_on(stream.record()?.done())?;
            assert_eq!(block_on(other.download_async(&buffer))?, [value]);
        }
        eventually(|| live("event") < 100 && live("pinned") == 1);
        Ok(())
    });
}

#[test]
fn drops_in_callbacks_share_a_fixed_number_of_threads() {
    alone(&[], || -> Result<()> {
        let Rig { gpu, stream, .. } = &Rig::new()?;
        let busy = gpu.stream()?;
        hold(&busy)?;
        for _ in 0..300 {
            let mut buffers = (gpu.pinned::<u8>(1)?, gpu.managed::<u8>(1)?, busy.zeros::<u8>(1)?);
            busy.fill(&mut buffers.0, 1).and_then(|()| busy.fill(&mut buffers.1, 1))?;
            stream.callback(move || drop(buffers))?;
        }
        stream.synchronize()?;
        assert!((1..=4).contains(&threads_named("cuda-rs")) && live("managed") == 300);
        control::release(busy.as_raw());
        eventually(|| gpu.synchronize().is_ok() && live("managed") + live("device") == 0);
        assert!(threads_named("cuda-rs") <= 4 && control::misuses() == 0);
        Ok(())
    });
}
