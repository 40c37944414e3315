//! What each random program is made of.
//!
//! One edge often stands in for another that is missing, so a program has only some features.

use fastrand::Rng;

use super::program::{Launcher, Unseen};

#[derive(Clone, Copy, PartialEq)]
pub enum Feature {
    Fill,
    Copy,
    Launch(Launcher),
    /// A launch that is given the buffer which is also touched unseen.
    LaunchOnExposed,
    FillVariable,
    /// Makes, first writes or drops a temporary.
    Temporary,
    /// A fork, or a wait for another lane.
    Fork,
    Unseen(Unseen),
    Loan {
        is_replayable: bool,
    },
    If,
    While,
}

const PLAIN: Feature = Feature::Launch(Launcher::Plain);
const FAILING: Feature = Feature::Launch(Launcher::Failing);
const UPDATABLE: Feature = Feature::Launch(Launcher::Updatable);
const REPLAYABLE: Feature = Feature::Loan { is_replayable: true };
const RAW_ADDRESS: Feature = Feature::Unseen(Unseen::RawAddress);
const PEEK: Feature = Feature::Unseen(Unseen::Peek);

/// Each feature, its weight in a program that has it, and the percentage of programs that do.
const ALL: [(Feature, usize, u8); 20] = [
    (Feature::Fill, 1, 70),
    (Feature::Copy, 2, 70),
    (PLAIN, 4, 100),
    (UPDATABLE, 1, 30),
    (Feature::Launch(Launcher::Checked), 3, 40),
    (FAILING, 1, 50),
    (Feature::LaunchOnExposed, 2, 40),
    (Feature::FillVariable, 1, 20),
    (Feature::Temporary, 8, 70),
    (Feature::Fork, 3, 40),
    (Feature::Unseen(Unseen::WithVariable), 1, 15),
    (Feature::Unseen(Unseen::Printing), 1, 15),
    (Feature::Unseen(Unseen::Cooperative), 1, 15),
    (Feature::Unseen(Unseen::InLoan), 1, 15),
    (RAW_ADDRESS, 1, 15),
    (PEEK, 1, 20),
    (REPLAYABLE, 2, 40),
    (Feature::Loan { is_replayable: false }, 1, 15),
    (Feature::If, 2, 35),
    (Feature::While, 2, 45),
];

/// Features with their weights, for the edges that matter only where several rare features meet.
const THEMES: [&[(Feature, usize)]; 9] = [
    &[(Feature::Temporary, 1)],
    &[(Feature::Temporary, 6), (REPLAYABLE, 1)],
    &[(Feature::Temporary, 8), (REPLAYABLE, 1), (Feature::If, 1), (Feature::While, 1)],
    &[(Feature::Fork, 3), (RAW_ADDRESS, 4), (Feature::If, 3)],
    &[(Feature::Fork, 3), (Feature::LaunchOnExposed, 3), (RAW_ADDRESS, 2), (Feature::If, 1)],
    &[(Feature::FillVariable, 2), (PEEK, 3), (REPLAYABLE, 1), (Feature::If, 1)],
    &[(FAILING, 1), (PLAIN, 8), (Feature::While, 2), (Feature::Fill, 2)],
    &[(FAILING, 1), (Feature::Fill, 5), (Feature::Copy, 2), (Feature::If, 2)],
    &[(FAILING, 1), (UPDATABLE, 2), (PLAIN, 4), (Feature::Fill, 2), (Feature::Copy, 2)],
];

/// Chooses a program's features, and lists each as often as its weight says.
pub fn choose(random: &mut Rng) -> Vec<Feature> {
    let weights = if random.u8(..3) > 0 {
        random.choice(THEMES).unwrap().to_vec()
    } else {
        let chosen = ALL.into_iter().filter(|&(.., percentage)| random.u8(..100) < percentage);
        chosen.map(|(feature, weight, _)| (feature, weight)).collect()
    };
    weights.into_iter().flat_map(|(feature, weight)| vec![feature; weight]).collect()
}
