//! Tests of edges, captures into a graph, conditional nodes and allocation nodes.

use std::time::{Duration, Instant};

use crate::drop_in::CProgram;

static ALLOCATIONS: CProgram = CProgram::new("graphs/allocations", "h100");
static CAPTURES: CProgram = CProgram::new("graphs/captures", "h100");
static CONDITIONALS: CProgram = CProgram::new("graphs/conditionals", "h100");
static EDGES: CProgram = CProgram::new("graphs/edges", "h100");

#[track_caller]
fn assert_contains(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no {wanted:?} in {text}");
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn an_edge_may_lead_to_an_older_node_but_not_twice_or_in_a_cycle() {
    EDGES.passes("added", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_programmatic_edge_joins_kernels_and_is_listed_compared_and_drawn() {
    let text = EDGES.run("programmatic", &[]);
    assert_contains(&text, "node_0 -> node_1 [label=\"programmatic\"];");
    assert_contains(&text, "node_2_body_0_0 [label=\"append\"];");
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_seed_runs_unordered_nodes_in_several_orders_that_keep_the_edges() {
    for part in ["orders", "orders in a body"] {
        let orders = |seed| {
            let text = EDGES.run(part, &[("CUDA_SIM_SEED", seed)]);
            Vec::from_iter(text.lines().next().unwrap().split_whitespace().map(String::from))
        };
        assert_eq!(orders(""), ["1234"; 40]);
        let seeded = orders("1");
        assert_eq!(seeded[0], "2413");
        assert!(seeded.iter().any(|order| order.find('3') < order.find('2')), "{seeded:?}");
        for order in &seeded {
            assert!(order.find('1') < order.find('3') && order.find('2') < order.find('4'));
        }
        assert_ne!(seeded, orders("2"));
    }
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn an_older_driver_lacks_edge_data_and_captures_into_a_graph() {
    for (version, functions) in [
        ("12.1", "edge data: 0, any node: 0, capture: 0"),
        ("12.2", "edge data: 0, any node: 1, capture: 0"),
        ("12.3", "edge data: 1, any node: 1, capture: 1"),
    ] {
        assert_contains(&EDGES.run("versions", &[("CUDA_SIM_DRIVER_VERSION", version)]), functions);
    }
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_capture_into_a_graph_follows_the_dependencies_that_it_is_given() {
    CAPTURES.passes("dependencies", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_captured_programmatic_launch_gets_a_programmatic_edge_from_a_kernel() {
    CAPTURES.passes("programmatic", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_failed_capture_destroys_the_graph_that_it_was_given() {
    assert_contains(&CAPTURES.run("failed", &[]), "a failed capture had destroyed a part of it");
}

/// It takes about a second. A cost that grew with the graph's size would take minutes.
#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn thirty_thousand_captures_into_one_graph_are_quick() {
    let start = Instant::now();
    CAPTURES.run("many", &[]);
    assert!(start.elapsed() < Duration::from_secs(30), "{:?}", start.elapsed());
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_condition_chooses_the_body_and_an_update_changes_its_default() {
    CONDITIONALS.passes("choices", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn nested_loops_run_until_their_kernels_clear_the_conditions() {
    CONDITIONALS.passes("loops", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn conditional_nodes_have_the_drivers_restrictions() {
    CONDITIONALS.passes("restrictions", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn destroying_an_executable_with_a_conditional_node_blocks_and_stalls() {
    CONDITIONALS.run("destruction", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn reading_an_unset_condition_or_setting_another_graphs_is_a_fault() {
    assert_contains(&CONDITIONALS.run("unset", &[]), "no kernel of this launch has set");
    assert_contains(&CONDITIONALS.run("foreign", &[]), "has no such handle");
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_capture_allocates_and_frees_with_the_drivers_restrictions() {
    ALLOCATIONS.passes("scratch", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_graphs_allocation_must_be_freed_before_its_next_launch() {
    ALLOCATIONS.passes("unfreed", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_node_after_a_free_node_faults() {
    assert_contains(&ALLOCATIONS.run("use-after-free", &[]), "or after its free");
}
