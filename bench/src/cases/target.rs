//! The performance targets, and how a result is judged against one.

use super::{BASELINE, PINNED};
use crate::api::{IN_C, OURS};
use crate::timing::Times;

#[derive(Clone, Copy)]
pub enum Target {
    /// At most this many times C's time.
    AtMostC(f64),
    /// At most this many times the baseline's time.
    AtMostBaseline(f64),
    /// At least this many times as fast as the baseline.
    Baseline(f64),
    /// At least this many times as fast as the best peer, C among them.
    Peers(f64),
    /// Like `Peers`, but only a guide: it is reported as neither met nor missed.
    AboutPeers(f64),
    /// At least this many times as fast as the named contender, if that takes part.
    Versus(&'static str, f64),
    /// At least this share of the rate from pinned memory.
    PinnedRate(f64),
}

impl Target {
    /// The contender that cuda-rs is compared with.
    pub fn reference(self, times: &Times) -> Option<&'static str> {
        match self {
            Self::AtMostC(_) => Some(IN_C),
            Self::Baseline(_) | Self::AtMostBaseline(_) => Some(BASELINE),
            Self::Versus(name, _) => Some(name),
            Self::PinnedRate(_) => Some(PINNED),
            Self::Peers(_) | Self::AboutPeers(_) => {
                let peers =
                    times.iter().filter(|(name, _)| ![OURS, PINNED, BASELINE].contains(name));
                peers.min_by(|x, y| x.1.median.total_cmp(&y.1.median)).map(|best| best.0)
            }
        }
    }

    /// Formats the ratio and the verdict. `ratio` is cuda-rs's time divided by the reference's.
    pub fn judge(self, ratio: f64) -> (String, String) {
        let (speed, verdict) = (1.0 / ratio, |met| if met { "met" } else { "MISSED" });
        let as_fast = format!("{speed:.2}× as fast");
        match self {
            Self::AtMostC(most) | Self::AtMostBaseline(most) => {
                (format!("{ratio:.3}× as long"), format!("≤ {most:.2}× {}", verdict(ratio <= most)))
            }
            Self::Baseline(least) | Self::Peers(least) | Self::Versus(_, least) => {
                (as_fast, format!("≥ {least}× {}", verdict(speed >= least)))
            }
            Self::AboutPeers(about) => (as_fast, format!("about {about}×")),
            Self::PinnedRate(least) => (
                format!("{:.1}% as fast", 100.0 * speed),
                format!("≥ {:.0}% {}", 100.0 * least, verdict(speed >= least)),
            ),
        }
    }
}
