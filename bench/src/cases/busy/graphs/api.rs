//! Building, updating and replaying large graphs, written for cuda-rs and for C. Every node adds
//! one to a counter, which is a buffer of one word.
//!
//! cuda-rs derives a graph's edges from its buffers. C's graphs have the same edges.

use std::ptr::null_mut;

use cuda_rs::{InOut, LaunchConfig, Node};
use cuda_sys::*;

use crate::Result;
use crate::api::c::{Buffer, Owned, call};
use crate::api::{Api, C, Ours};
use crate::ffi::{bench_chains, bench_queue_replay, bench_shared_chain, bench_update};

pub trait Graphs: Api {
    type Graph;

    /// A graph that forks and joins so many times, with a node on each side, for two counters.
    /// The sides share no buffer, so the graph is two chains.
    fn forks(&self, counters: &mut [Self::Buffer], forks: usize) -> Result<Self::Graph>;

    /// A graph whose nodes go to the branches in turn, and take the counters in turn.
    fn chains(
        &self,
        counters: &mut [Self::Buffer],
        nodes: usize,
        branches: usize,
    ) -> Result<Self::Graph>;

    /// A graph with a node for each counter. All also write `scratch`, so they are one chain.
    fn shared_chain(
        &self,
        scratch: &mut Self::Buffer,
        counters: &mut [Self::Buffer],
    ) -> Result<Self::Graph>;

    /// Gives the nodes of a graph from `chains` these counters in turn.
    fn update(&self, graph: &mut Self::Graph, counters: &mut [Self::Buffer]) -> Result<()>;

    /// Queues a replay.
    ///
    /// # Safety
    ///
    /// The graph's buffers each hold a word, and live until the replay has ended.
    unsafe fn replay(&self, stream: &Self::Stream, graph: &mut Self::Graph) -> Result<()>;
}

impl Graphs for Ours {
    type Graph = (cuda_rs::Graph, Vec<Node<(InOut<u8>,)>>);

    fn forks(&self, counters: &mut [Self::Buffer], forks: usize) -> Result<Self::Graph> {
        let one = LaunchConfig::new(1, 1);
        self.gpu.record(|stream| {
            for _ in 0..forks {
                let fork = stream.fork()?;
                // SAFETY: each kernel's one thread keeps to the word of its counter.
                unsafe {
                    stream.launch(&self.increment, one, (&mut counters[0],))?;
                    fork.launch(&self.increment, one, (&mut counters[1],))?;
                }
                stream.wait_for(&fork.record()?)?;
            }
            Ok(Vec::new())
        })
    }

    fn chains(
        &self,
        counters: &mut [Self::Buffer],
        nodes: usize,
        branches: usize,
    ) -> Result<Self::Graph> {
        let (one, count) = (LaunchConfig::new(1, 1), counters.len());
        self.gpu.record(|stream| {
            let forks =
                (0..branches).map(|_| stream.fork()).collect::<cuda_rs::Result<Vec<_>>>()?;
            let mut launches = Vec::new();
            for index in 0..nodes {
                let fork = &forks[index % branches];
                // SAFETY: the kernel's one thread keeps to the word of its counter.
                unsafe { fork.launch(&self.increment, one, (&mut counters[index % count],)) }?;
                launches.push(fork.last_node(&self.increment)?);
            }
            Ok(launches)
        })
    }

    fn shared_chain(
        &self,
        scratch: &mut Self::Buffer,
        counters: &mut [Self::Buffer],
    ) -> Result<Self::Graph> {
        let one = LaunchConfig::new(1, 1);
        self.gpu.record(|stream| {
            for counter in counters {
                // SAFETY: the kernel's one thread keeps to the words of its two buffers.
                unsafe { stream.launch(&self.tally, one, (&mut *scratch, counter)) }?;
            }
            Ok(Vec::new())
        })
    }

    fn update(
        &self,
        (graph, nodes): &mut Self::Graph,
        counters: &mut [Self::Buffer],
    ) -> Result<()> {
        let (one, count) = (LaunchConfig::new(1, 1), counters.len());
        for (index, node) in nodes.iter().enumerate() {
            graph.update(node, one, (&mut counters[index % count],))?;
        }
        Ok(())
    }

    unsafe fn replay(&self, stream: &Self::Stream, (graph, _): &mut Self::Graph) -> Result<()> {
        // SAFETY: each node's one thread keeps to the words that the caller vouches for.
        Ok(unsafe { stream.replay(graph) }?)
    }
}

pub struct CGraph {
    executable: Owned<CUgraphExec_st>,
    nodes: Vec<CUgraphNode>,
    /// The nodes belong to it.
    _graph: Owned<CUgraph_st>,
}

impl CGraph {
    /// `build` gets an empty graph and room for so many nodes, and instantiates the graph.
    fn new(
        nodes: usize,
        build: impl FnOnce(CUgraph, &mut CUgraphExec, &mut [CUgraphNode]) -> Result<()>,
    ) -> Result<Self> {
        let (mut graph, mut executable, mut nodes) =
            (null_mut(), null_mut(), vec![null_mut(); nodes]);
        // SAFETY: the call only writes its output, which nothing else destroys.
        let graph = unsafe {
            call!(cuGraphCreate(&mut graph, 0))?;
            Owned::new(graph, cuGraphDestroy)
        };
        build(graph.raw(), &mut executable, &mut nodes)?;
        // SAFETY: `build` has just made it, and nothing else destroys it.
        let executable = unsafe { Owned::new(executable, cuGraphExecDestroy) };
        Ok(Self { executable, nodes, _graph: graph })
    }
}

fn addresses(counters: &[Buffer]) -> Vec<CUdeviceptr> {
    assert!(!counters.is_empty());
    counters.iter().map(|counter| counter.address).collect()
}

impl Graphs for C {
    type Graph = CGraph;

    fn forks(&self, counters: &mut [Buffer], forks: usize) -> Result<CGraph> {
        self.chains(counters, 2 * forks, 2)
    }

    fn chains(&self, counters: &mut [Buffer], nodes: usize, branches: usize) -> Result<CGraph> {
        let (counters, kernel) = (addresses(counters), self.increment);
        CGraph::new(nodes, |graph, executable, handles| {
            let (from, count, to) = (counters.as_ptr(), counters.len(), handles.as_mut_ptr());
            // SAFETY: the graph and the kernel are alive, and the arrays have these lengths.
            unsafe {
                call!(bench_chains(graph, executable, kernel, from, count, to, nodes, branches))
            }
        })
    }

    fn shared_chain(&self, scratch: &mut Buffer, counters: &mut [Buffer]) -> Result<CGraph> {
        let counters = addresses(counters);
        // SAFETY: the graph and the kernel are alive, and the array has this length.
        CGraph::new(0, |graph, executable, _| unsafe {
            let from = counters.as_ptr();
            call!(bench_shared_chain(
                graph,
                executable,
                self.tally,
                scratch.address,
                from,
                counters.len()
            ))
        })
    }

    fn update(&self, graph: &mut CGraph, counters: &mut [Buffer]) -> Result<()> {
        let (counters, executable, nodes) =
            (addresses(counters), graph.executable.raw(), &graph.nodes);
        let (kernel, from, count) = (self.increment, counters.as_ptr(), counters.len());
        // SAFETY: the nodes are of this graph, and the arrays have these lengths.
        unsafe { call!(bench_update(executable, kernel, from, count, nodes.as_ptr(), nodes.len())) }
    }

    unsafe fn replay(&self, stream: &Self::Stream, graph: &mut CGraph) -> Result<()> {
        // SAFETY: both handles are alive, and the caller vouches for the counters.
        unsafe { call!(bench_queue_replay(stream.raw(), graph.executable.raw())) }
    }
}
