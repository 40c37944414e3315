//! A vector clock whose copies share their storage, so that a graph's clocks take space and time in
//! proportion to its nodes, however many chains it has.

use std::sync::Arc;

const FAN_OUT: usize = 4;

/// A number for each chain, at first 0. It is a persistent tree: chain 0 is at the root, and the
/// others are dealt out to its subtrees in turn.
#[derive(Clone, Default)]
pub(super) struct Clock(Option<Arc<(usize, [Clock; FAN_OUT])>>);

impl Clock {
    pub fn get(&self, chain: usize) -> usize {
        match (self.0.as_deref(), chain.checked_sub(1)) {
            (None, _) => 0,
            (Some((value, _)), None) => *value,
            (Some((_, subtrees)), Some(rest)) => subtrees[rest % FAN_OUT].get(rest / FAN_OUT),
        }
    }

    pub fn set(&mut self, chain: usize, to: usize) {
        let (value, subtrees) = Arc::make_mut(self.0.get_or_insert_default());
        match chain.checked_sub(1) {
            None => *value = to,
            Some(rest) => subtrees[rest % FAN_OUT].set(rest / FAN_OUT, to),
        }
    }

    /// The greater of the two numbers for each chain. Subtrees that are shared cost nothing, and
    /// the result shares all that it can.
    pub fn merged(&self, other: &Self) -> Self {
        let (Some(ours), Some(theirs)) = (&self.0, &other.0) else {
            return Self(self.0.clone().or_else(|| other.0.clone()));
        };
        if Arc::ptr_eq(ours, theirs) {
            return self.clone();
        }
        let value = ours.0.max(theirs.0);
        let subtrees: [Self; FAN_OUT] = std::array::from_fn(|at| ours.1[at].merged(&theirs.1[at]));
        let address = |clock: &Self| clock.0.as_ref().map(Arc::as_ptr);
        let is_same = |known: &&Arc<(usize, [Self; FAN_OUT])>| {
            known.0 == value && known.1.iter().map(address).eq(subtrees.iter().map(address))
        };
        let known = [ours, theirs].into_iter().find(is_same).cloned();
        Self(Some(known.unwrap_or_else(|| Arc::new((value, subtrees)))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fork_and_a_join_add_a_few_nodes_however_many_came_before() {
        fn count(clock: &Clock, seen: &mut std::collections::HashSet<*const ()>) -> usize {
            let new = clock.0.as_ref().filter(|node| seen.insert(Arc::as_ptr(node).cast()));
            new.map_or(0, |node| 1 + node.1.iter().map(|it| count(it, seen)).sum::<usize>())
        }
        let mut all = vec![Clock::default()];
        for chain in 1..=20_000 {
            let mut side = all[all.len() - 1].clone();
            side.set(chain, chain);
            let mut main = all[all.len() - 1].merged(&side);
            main.set(0, chain);
            all.extend([side, main]);
        }
        let mut seen = Default::default();
        assert!(all.iter().map(|clock| count(clock, &mut seen)).sum::<usize>() < 10 * 20_000);
    }

    #[test]
    fn random_clocks_agree_with_plain_vectors() {
        const CHAINS: usize = 100;
        let mut random = fastrand::Rng::with_seed(3);
        let mut all = vec![(Clock::default(), [0; CHAINS])];
        for step in 1..2000 {
            let [(a, x), (b, y)] = [(); 2].map(|()| &all[random.usize(..all.len())]);
            let (mut clock, mut plain) = (a.merged(b), std::array::from_fn(|at| x[at].max(y[at])));
            let chain = random.usize(..CHAINS);
            clock.set(chain, step);
            plain[chain] = step;
            all.push((clock, plain));
        }
        for (clock, plain) in all {
            assert_eq!(std::array::from_fn(|chain| clock.get(chain)), plain);
        }
    }
}
