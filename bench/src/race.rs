//! Lets contenders take turns, and sums up their times.

use std::time::Instant;

use crate::Result;

/// One go at the work, with its check. It gives the nanoseconds of `N` things.
pub trait Turn<const N: usize>: FnMut() -> Result<[f64; N]> {}

impl<const N: usize, F: FnMut() -> Result<[f64; N]>> Turn<N> for F {}

pub struct Entrant<'a, const N: usize> {
    pub name: &'static str,
    set_up: Box<dyn Fn() -> Result<Box<dyn Turn<N> + 'a>> + 'a>,
}

impl<'a, const N: usize> Entrant<'a, N> {
    pub fn new<T: Turn<N> + 'a>(name: &'static str, set_up: impl Fn() -> Result<T> + 'a) -> Self {
        Self { name, set_up: Box::new(move || Ok(Box::new(set_up()?))) }
    }
}

#[derive(Clone, Copy)]
pub struct Plan {
    /// Streams differ a little in cost, so each entrant starts afresh this many times.
    pub set_ups: usize,
    /// The rounds after each set-up that do not count.
    pub warm_up: usize,
    pub rounds: usize,
}

/// The quartiles of some times, in nanoseconds.
#[derive(Clone, Copy)]
pub struct Spread {
    pub low: f64,
    pub median: f64,
    pub high: f64,
}

impl Spread {
    fn of(mut times: Vec<f64>) -> Self {
        times.sort_by(f64::total_cmp);
        let [low, median, high] = [1, 2, 3].map(|quarter| times[times.len() * quarter / 4]);
        Self { low, median, high }
    }
}

/// Each entrant's times for one thing, in the order of entry. The first is cuda-rs.
pub type Times = Vec<(&'static str, Spread)>;

pub fn race<const N: usize>(plan: Plan, entrants: &[Entrant<N>]) -> Result<[Times; N]> {
    let blame = |who: usize| move |error| format!("{}: {error}", entrants[who].name);
    let mut samples = vec![Vec::new(); entrants.len()];
    let mut orders = (0..).map(|round| order(entrants.len(), round));
    for set_up in 0..plan.set_ups {
        let mut turns = Vec::new();
        for who in order(entrants.len(), set_up) {
            turns.push((who, (entrants[who].set_up)().map_err(blame(who))?));
        }
        turns.sort_by_key(|(who, _)| *who);
        for (round, order) in orders.by_ref().take(plan.warm_up + plan.rounds).enumerate() {
            for who in order {
                let times = turns[who].1().map_err(blame(who))?;
                samples[who].extend((round >= plan.warm_up).then_some(times));
            }
        }
    }
    Ok(std::array::from_fn(|thing| {
        let spread = |turns: &Vec<[f64; N]>| Spread::of(turns.iter().map(|t| t[thing]).collect());
        entrants.iter().map(|entrant| entrant.name).zip(samples.iter().map(spread)).collect()
    }))
}

/// Everyone has every place in turn, and then the same backwards, for a change of forerunner.
fn order(count: usize, round: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..count).collect();
    if round / count % 2 == 1 {
        order.reverse();
    }
    order.rotate_left(round % count);
    order
}

/// The nanoseconds for each of the `times` that `work` is asked for.
pub fn time(times: u32, work: impl FnOnce(u32) -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work(times)?;
    Ok(start.elapsed().as_secs_f64() * 1e9 / f64::from(times))
}
