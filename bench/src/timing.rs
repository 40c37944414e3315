//! Times several contenders against each other, and summarises their times.
//!
//! A trial is one timed and checked run of a contender's work. A round has one trial of each
//! contender, so that a drift in the machine's speed affects them all alike.

use std::time::Instant;

use crate::Result;

/// Runs a contender's work once and checks the result. Returns `N` measurements in nanoseconds.
pub trait Trial<const N: usize>: FnMut() -> Result<[f64; N]> {}

impl<const N: usize, F: FnMut() -> Result<[f64; N]>> Trial<N> for F {}

/// A contender in one comparison: its name, and how to set up its trial.
pub struct Contender<'a, const N: usize> {
    pub name: &'static str,
    set_up: Box<dyn Fn() -> Result<Box<dyn Trial<N> + 'a>> + 'a>,
}

impl<'a, const N: usize> Contender<'a, N> {
    pub fn new<T: Trial<N> + 'a>(name: &'static str, set_up: impl Fn() -> Result<T> + 'a) -> Self {
        Self { name, set_up: Box::new(move || Ok(Box::new(set_up()?))) }
    }
}

/// How often to run each contender.
#[derive(Clone, Copy)]
pub struct Plan {
    /// Streams differ a little in cost, so each contender is set up afresh this many times.
    pub set_ups: usize,
    /// The rounds after each set-up whose times are discarded.
    pub warm_up: usize,
    /// The timed rounds after each set-up.
    pub rounds: usize,
}

/// The quartiles of some times, in nanoseconds.
#[derive(Clone, Copy)]
pub struct Quartiles {
    pub low: f64,
    pub median: f64,
    pub high: f64,
}

impl Quartiles {
    fn of(mut times: Vec<f64>) -> Self {
        times.sort_by(f64::total_cmp);
        let [low, median, high] = [1, 2, 3].map(|quarter| times[times.len() * quarter / 4]);
        Self { low, median, high }
    }

    /// The geometric mean of each quartile.
    pub fn geometric_mean(all: &[Self]) -> Self {
        let mean = |quartile: fn(&Self) -> f64| {
            let logarithms: f64 = all.iter().map(|times| quartile(times).ln()).sum();
            (logarithms / all.len() as f64).exp()
        };
        Self {
            low: mean(|times| times.low),
            median: mean(|times| times.median),
            high: mean(|times| times.high),
        }
    }
}

/// Each contender's times for one measurement, in the order given. The first is cuda-rs.
pub type Times = Vec<(&'static str, Quartiles)>;

/// Runs the contenders' trials interleaved, and returns their times for each of the `N`
/// measurements.
pub fn compare_times<const N: usize>(
    plan: Plan,
    contenders: &[Contender<N>],
) -> Result<[Times; N]> {
    let name_error = |index: usize| move |error| format!("{}: {error}", contenders[index].name);
    let mut samples = vec![Vec::new(); contenders.len()];
    let mut orders = (0..).map(|round| order(contenders.len(), round));
    for set_up in 0..plan.set_ups {
        let mut trials = Vec::new();
        for index in order(contenders.len(), set_up) {
            trials.push((index, (contenders[index].set_up)().map_err(name_error(index))?));
        }
        trials.sort_by_key(|(index, _)| *index);
        for (round, order) in orders.by_ref().take(plan.warm_up + plan.rounds).enumerate() {
            for index in order {
                let times = trials[index].1().map_err(name_error(index))?;
                samples[index].extend((round >= plan.warm_up).then_some(times));
            }
        }
    }
    Ok(std::array::from_fn(|measurement| {
        let spread =
            |trials: &Vec<[f64; N]>| Quartiles::of(trials.iter().map(|t| t[measurement]).collect());
        contenders.iter().map(|contender| contender.name).zip(samples.iter().map(spread)).collect()
    }))
}

/// The order of the contenders in a round. It rotates, so that each gets every position, and then
/// reverses, so that each does not always follow the same other one.
fn order(count: usize, round: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..count).collect();
    if round / count % 2 == 1 {
        order.reverse();
    }
    order.rotate_left(round % count);
    order
}

/// Asks `work` for this many repetitions, and returns the nanoseconds for each.
pub fn time(times: u32, work: impl FnOnce(u32) -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work(times)?;
    Ok(start.elapsed().as_secs_f64() * 1e9 / f64::from(times))
}
