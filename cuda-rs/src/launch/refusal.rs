//! Works out why the driver refused a launch. A launch that succeeds pays nothing for this.

use super::{Entry, LaunchConfig};
use crate::attribute::*;
use crate::{Error, Result};

impl Entry {
    #[cold]
    pub(super) fn explain(&self, error: Error, config: &LaunchConfig) -> Error {
        let Error::Driver { call, code } = error else { return error };
        match self.objection(config) {
            Ok(Some(reason)) if !code.is_fault() => {
                Error::Launch { call, code, kernel: self.name.clone(), reason }
            }
            _ => error,
        }
    }

    fn objection(&self, config: &LaunchConfig) -> Result<Option<String>> {
        let LaunchConfig { grid, block, shared_bytes, cooperative } = *config;
        let device = self.module.context().device();
        let over = |what: &str, asked: u128, most: u32| {
            (asked > most.into()).then(|| format!("{asked} {what}, but the most is {most}"))
        };
        if grid.volume() == 0 || block.volume() == 0 {
            return Ok(Some("no dimension of a grid or block may be 0".into()));
        }
        let mut reason =
            over("threads in a block", block.volume(), self.max_threads).or_else(|| {
                over("bytes of dynamic shared memory", shared_bytes.into(), self.max_shared_bytes)
            });
        for (what, asked, most) in [
            ("threads along a block's x", block.x, MAX_BLOCK_X),
            ("threads along a block's y", block.y, MAX_BLOCK_Y),
            ("threads along a block's z", block.z, MAX_BLOCK_Z),
            ("blocks along the grid's x", grid.x, MAX_GRID_X),
            ("blocks along the grid's y", grid.y, MAX_GRID_Y),
            ("blocks along the grid's z", grid.z, MAX_GRID_Z),
        ] {
            reason = reason.or(over(what, asked.into(), device.attribute(most)?));
        }
        if reason.is_some() || !cooperative {
            return Ok(reason);
        }
        if !device.attribute(COOPERATIVE_LAUNCH)? {
            return Ok(Some("the device lacks cooperative launch".into()));
        }
        let each = self.blocks_per_multiprocessor(block.volume() as u32, shared_bytes)?;
        let most = each.saturating_mul(device.attribute(MULTIPROCESSORS)?);
        Ok(over("blocks in a cooperative grid of this shape", grid.volume(), most))
    }
}
