//! Applies what a kernel declares about its launch: to choose a shape, and to name a conflict.

use super::LaunchConfig;
use crate::types::{Declared, Dim};

/// The most blocks in a cluster on every GPU that has clusters. A kernel must opt in to more.
pub(super) const PORTABLE_CLUSTER: u32 = 8;

/// The smallest launch of at least `threads` threads that grows only along x, with blocks of
/// `preferred` threads unless their shape is declared. It is `None` if the grid is too long.
pub(super) fn launch_of(declared: &Declared, threads: u64, preferred: u32) -> Option<LaunchConfig> {
    let block = declared.block.unwrap_or(preferred.into());
    let cluster = declared.cluster.unwrap_or(1.into());
    let clusters = u128::from(threads).div_ceil(block.volume()).div_ceil(cluster.volume()).max(1);
    let x = i32::try_from(clusters * u128::from(cluster.x)).ok()? as u32;
    let grid =
        if declared.grid_counts_clusters { (x / cluster.x).into() } else { Dim { x, ..cluster } };
    let config = LaunchConfig::new(grid, block);
    Some(if declared.needs_cluster && declared.cluster.is_none() {
        config.cluster(1)
    } else {
        config
    })
}

/// The first declaration that a launch goes against.
pub(super) fn conflict(declared: &Declared, config: &LaunchConfig) -> Option<String> {
    let LaunchConfig { grid, block, cluster, .. } = *config;
    let show = |Dim { x, y, z }| format!("{x} x {y} x {z}");
    if let Some(own) = declared.block.filter(|&own| own != block) {
        let [own, block] = [own, block].map(show);
        return Some(format!(
            "the kernel declares blocks of {own} threads (`__block_size__` or `.reqntid`), not {block}"
        ));
    }
    if let Some(most) = declared.max_block.map(Dim::volume).filter(|&most| block.volume() > most) {
        return Some(format!(
            "{} threads in a block, but the most is {most}, as the kernel declares \
             (`__launch_bounds__`)",
            block.volume()
        ));
    }
    if let Some(own) = declared.cluster {
        let shape = show(own);
        let declares =
            format!("the kernel declares clusters of {shape} blocks (`__cluster_dims__`)");
        if let Some(other) = cluster.filter(|&given| given != own) {
            return Some(format!("{declares}, not {}", show(other)));
        }
        if declared.grid_counts_clusters || own.divides(grid) {
            return None;
        }
        let grid = show(grid);
        return Some(format!("{declares}, and a grid of {grid} is not a whole number of them"));
    }
    match (cluster.map(Dim::volume), declared.max_cluster) {
        (None, _) if declared.needs_cluster => Some(
            "the kernel declares that it runs in clusters (`__cluster_dims__`): give their \
             shape with `LaunchConfig::cluster`"
                .into(),
        ),
        (Some(blocks), Some(most)) if blocks > most.into() => Some(format!(
            "{blocks} blocks in a cluster, but the most is {most}, as the kernel declares \
             (`__launch_bounds__`)"
        )),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_launch_is_the_smallest_that_keeps_the_declarations() {
        let none = Declared::default();
        let tiled = Declared { block: Some((8, 4).into()), cluster: Some((2, 3).into()), ..none };
        let counted = Declared { grid_counts_clusters: true, ..tiled };
        for (declared, threads, expected) in [
            (none, 257, LaunchConfig::new(2, 256)),
            (Declared { needs_cluster: true, ..none }, 0, LaunchConfig::new(1, 256).cluster(1)),
            (tiled, 192, LaunchConfig::new((2, 3), (8, 4))),
            (tiled, 193, LaunchConfig::new((4, 3), (8, 4))),
            (counted, 385, LaunchConfig::new(3, (8, 4))),
        ] {
            assert_eq!(launch_of(&declared, threads, 256), Some(expected));
            assert_eq!(conflict(&declared, &expected), None);
            assert_eq!(launch_of(&declared, u64::MAX, 256), None);
        }
        let huge = Some((u32::MAX, u32::MAX, u32::MAX).into());
        assert_eq!(launch_of(&Declared { block: huge, cluster: huge, ..none }, 1, 256), None);
    }
}
