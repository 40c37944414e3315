use super::*;
use crate::tracking::Access::{Read, Write};

/// A plan, and the ancestors of each node as its edges give them.
#[derive(Default)]
struct Built {
    plan: Plan,
    edges: Vec<Vec<usize>>,
}

impl Built {
    fn add(&mut self, branch: usize, uses: NodeUses, is_barrier: bool) -> usize {
        let needs = Needs { uses, is_barrier, ..Needs::default() };
        let place = self.plan.place(branch, &needs);
        self.edges.push(place.dependencies.clone());
        self.plan.add(place, needs)
    }

    fn ancestors(&self) -> Vec<BTreeSet<usize>> {
        closure(&self.edges)
    }
}

fn closure(edges: &[Vec<usize>]) -> Vec<BTreeSet<usize>> {
    let mut all = Vec::<BTreeSet<usize>>::new();
    for direct in edges {
        let indirect = direct.iter().flat_map(|&node| all[node].iter().copied());
        all.push(indirect.chain(direct.iter().copied()).collect());
    }
    all
}

fn conflict(ours: &NodeUses, theirs: &NodeUses) -> bool {
    let conflicts = |a: &(usize, _), b: &(usize, _)| a.0 == b.0 && [a.1, b.1].contains(&Write);
    ours.iter().any(|our| theirs.iter().any(|their| conflicts(our, their)))
}

#[test]
fn eight_chains_that_are_recorded_in_turn_have_no_edge_between_them() {
    let mut built = Built::default();
    for index in 0..96 {
        built.add(0, vec![(100, Read), (index / 12, Write)], false);
        let expected = if index % 12 == 0 { vec![] } else { vec![index - 1] };
        assert_eq!(built.edges[index], expected);
    }
}

#[test]
fn independent_nodes_take_few_chains_and_forks_take_more() {
    for (branches, chains) in [(1, USUAL_CHAINS), (20, 20), (1000, MOST_CHAINS)] {
        let mut built = Built::default();
        for index in 0..1000 {
            built.add(index % branches, vec![(index, Write)], false);
        }
        assert_eq!(built.plan.chains.len(), chains);
    }
}

#[test]
fn random_graphs_keep_the_order_of_conflicts_and_barriers_and_refuse_only_racing_updates() {
    const NODES: usize = 60;
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let buffers = random.usize(4..100);
        let branches = random.usize(1..50);
        let random_uses = |random: &mut fastrand::Rng| {
            let read = random.usize(..buffers);
            vec![(read, Read), ((read + random.usize(1..buffers)) % buffers, Write)]
        };

        let mut built = Built::default();
        let mut tails = vec![Vec::new(); branches];
        let mut run_edges = Vec::new();
        let mut barriers = BTreeSet::new();
        for index in 0..NODES {
            let branch = random.usize(..branches);
            if random.usize(..4) == 0 {
                let other = random.usize(..branches);
                let event = built.plan.tail(other);
                built.plan.wait_for(branch, &event);
                tails[branch] = [tails[branch].clone(), tails[other].clone()].concat();
            }
            let uses = random_uses(&mut random);
            let mut before = std::mem::replace(&mut tails[branch], vec![index]);
            before.extend((0..index).filter(|&at| conflict(&built.plan.nodes[at].uses, &uses)));
            run_edges.push(before);
            let is_barrier = random.usize(..20) == 0;
            built.add(branch, uses, is_barrier);
            barriers.extend(is_barrier.then_some(index));
            if random.usize(..20) == 0 {
                let late = random.usize(..=index);
                built.plan.make_barrier(late);
                barriers.insert(late);
            }
        }
        for (node, new) in built.plan.missing_edges() {
            assert!(new.iter().all(|edge| !built.edges[node].contains(edge)), "seed {seed}");
            built.edges[node].extend(new);
        }

        let ancestors = built.ancestors();
        for (later, before) in closure(&run_edges).into_iter().enumerate() {
            for earlier in before {
                let has_barrier = barriers.contains(&earlier) || barriers.contains(&later);
                assert!(!has_barrier || ancestors[later].contains(&earlier), "seed {seed}");
            }
        }
        let races = |plan: &Plan, index: usize, uses: &NodeUses| {
            let is_ordered =
                |at: usize| at == index || ancestors[at.max(index)].contains(&at.min(index));
            (0..NODES).any(|at| !is_ordered(at) && conflict(&plan.nodes[at].uses, uses))
        };
        let plan = &mut built.plan;
        assert!((0..NODES).all(|at| !races(plan, at, &plan.nodes[at].uses)), "seed {seed}");
        for _ in 0..100 {
            let index = random.usize(..NODES);
            let uses = random_uses(&mut random);
            let is_allowed = plan.check_change(index, &uses).is_ok();
            assert_eq!(is_allowed, !races(plan, index, &uses), "seed {seed}");
            if is_allowed {
                plan.change(index, uses);
            }
        }
    }
}
