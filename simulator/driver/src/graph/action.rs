//! What each type of node does.

use cuda_sys::*;

use super::Conditional;
use crate::api::Kernel;
use crate::schedule::Task;
use crate::state::Id;

#[derive(Clone)]
pub enum Action {
    Kernel(Kernel),
    Copy(Task),
    Fill(Task),
    Host(Task),
    Empty,
    Child(Id),
    Conditional(Conditional),
    /// Gives memory to the graph allocation at this address.
    Allocate(u64),
    Free(u64),
}

impl Action {
    pub fn node_type(&self) -> CUgraphNodeType {
        match self {
            Self::Kernel(_) => CU_GRAPH_NODE_TYPE_KERNEL,
            Self::Copy(_) => CU_GRAPH_NODE_TYPE_MEMCPY,
            Self::Fill(_) => CU_GRAPH_NODE_TYPE_MEMSET,
            Self::Host(_) => CU_GRAPH_NODE_TYPE_HOST,
            Self::Empty => CU_GRAPH_NODE_TYPE_EMPTY,
            Self::Child(_) => CU_GRAPH_NODE_TYPE_GRAPH,
            Self::Conditional(_) => Conditional::NODE_TYPE,
            Self::Allocate(_) => CU_GRAPH_NODE_TYPE_MEM_ALLOC,
            Self::Free(_) => CU_GRAPH_NODE_TYPE_MEM_FREE,
        }
    }

    pub fn is_kernel(&self) -> bool {
        matches!(self, Self::Kernel(_))
    }

    pub(super) fn is_memory_node(&self) -> bool {
        matches!(self, Self::Allocate(_) | Self::Free(_))
    }

    /// Whether a graph with such a node can be neither a child graph nor instantiated twice.
    pub(super) fn forbids_copies(&self) -> bool {
        self.is_memory_node() || matches!(self, Self::Conditional(_))
    }

    /// The child graph or the bodies that the node owns.
    pub fn inner_graphs(&self) -> &[Id] {
        match self {
            Self::Child(child) => std::slice::from_ref(child),
            Self::Conditional(conditional) => &conditional.bodies,
            _ => &[],
        }
    }
}
