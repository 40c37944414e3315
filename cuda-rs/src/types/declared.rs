//! What a kernel declares about its launch, as shapes.

use cuda_compile::internal;

use super::Dim;

/// [`internal::Declared`], which describes the fields, with each shape as a [`Dim`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Declared {
    pub block: Option<Dim>,
    pub max_block: Option<Dim>,
    pub cluster: Option<Dim>,
    pub max_cluster: Option<u32>,
    pub needs_cluster: bool,
    pub grid_counts_clusters: bool,
}

impl From<&internal::Declared> for Declared {
    fn from(declared: &internal::Declared) -> Self {
        Self {
            block: declared.block.map(Dim::from),
            max_block: declared.max_block.map(Dim::from),
            cluster: declared.cluster.map(Dim::from),
            max_cluster: declared.max_cluster,
            needs_cluster: declared.needs_cluster,
            grid_counts_clusters: declared.grid_counts_clusters,
        }
    }
}
