//! Picks the device that meets a program's requirements, or explains why none does.

use std::cmp::Reverse;

use super::attribute::{self, Attribute, ComputeMode};
use crate::error::{Error, Result};
use crate::types::{ComputeCapability, Device, Rejection};

/// What a program needs of a device. A device whose compute mode is prohibited is never picked.
///
/// ```
/// use cuda_rs::{ComputeCapability, Requirements, attribute};
///
/// let device = Requirements::new()
///     .compute_capability(ComputeCapability::new(7, 0))
///     .memory(4 << 30)
///     .feature(attribute::COOPERATIVE_LAUNCH)
///     .fastest()?;
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Requirements {
    capability: Option<ComputeCapability>,
    memory: usize,
    features: Vec<Attribute<bool>>,
}

/// One device's properties, copied so that the choice can be tested without a driver.
struct Candidate {
    device: Device,
    name: String,
    capability: ComputeCapability,
    memory: usize,
    multiprocessors: u32,
    clock_khz: u32,
    prohibited: bool,
    lacks: Vec<&'static str>,
}

impl Requirements {
    /// Starts with no requirements.
    pub fn new() -> Self {
        Self::default()
    }

    /// Requires at least this compute capability.
    pub fn compute_capability(self, least: ComputeCapability) -> Self {
        Self { capability: Some(least), ..self }
    }

    /// Requires at least this many bytes of memory in total, whether or not they are free.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: bytes, ..self }
    }

    /// Requires a feature, in addition to those already required.
    pub fn feature(mut self, feature: Attribute<bool>) -> Self {
        self.features.push(feature);
        self
    }

    /// The suitable device with the highest product of core count and clock rate. A tie goes to
    /// the lowest ordinal. Blocks if the driver has yet to start.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuitableDevice`], with the reasons for each device, if none is suitable.
    pub fn fastest(&self) -> Result<Device> {
        self.choose(self.candidates()?, Candidate::speed)
    }

    /// The suitable device with the lowest ordinal. Blocks if the driver has yet to start.
    ///
    /// # Errors
    ///
    /// As for [`fastest`](Self::fastest).
    pub fn first(&self) -> Result<Device> {
        self.choose(self.candidates()?, |_| 0)
    }

    fn candidates(&self) -> Result<Vec<Candidate>> {
        let describe = |device: Device| {
            let mut lacks = Vec::new();
            for &feature in &self.features {
                if !device.attribute(feature)? {
                    lacks.push(feature.meaning);
                }
            }
            Ok(Candidate {
                device,
                name: device.name()?,
                capability: device.compute_capability()?,
                memory: device.total_memory()?,
                multiprocessors: device.attribute(attribute::MULTIPROCESSORS)?,
                clock_khz: device.attribute(attribute::CLOCK_KHZ)?,
                prohibited: device.attribute(attribute::COMPUTE_MODE)? == ComputeMode::Prohibited,
                lacks,
            })
        };
        Device::all()?.into_iter().map(describe).collect()
    }

    fn choose(&self, candidates: Vec<Candidate>, score: fn(&Candidate) -> u128) -> Result<Device> {
        let suitable = candidates.iter().filter(|candidate| self.unmet(candidate).is_empty());
        if let Some(best) = suitable.min_by_key(|candidate| Reverse(score(candidate))) {
            return Ok(best.device);
        }
        let reject = |c| Rejection { reasons: self.unmet(&c), device: c.device, name: c.name };
        Err(Error::NoSuitableDevice { rejected: candidates.into_iter().map(reject).collect() })
    }

    /// Describes each requirement that the candidate fails.
    fn unmet(&self, candidate: &Candidate) -> Vec<String> {
        let Candidate { capability, memory, .. } = *candidate;
        let mut reasons = Vec::new();
        if candidate.prohibited {
            reasons.push("its compute mode is prohibited".into());
        }
        if let Some(least) = self.capability.filter(|&least| capability < least) {
            reasons.push(format!("its compute capability is {capability}, below {least}"));
        }
        if memory < self.memory {
            reasons.push(format!("it has {memory} bytes of memory, fewer than {}", self.memory));
        }
        reasons.extend(candidate.lacks.iter().map(|feature| format!("it lacks {feature}")));
        reasons
    }
}

impl Candidate {
    fn speed(&self) -> u128 {
        // An unknown capability is newer than the table, and every recent one has 128 cores.
        let cores = self.capability.cores_per_multiprocessor().unwrap_or(128);
        [self.multiprocessors, cores, self.clock_khz].map(u128::from).iter().product()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const T4: (u32, u32, u32) = (75, 40, 1_590_000);
    const H100: (u32, u32, u32) = (90, 132, 1_980_000);

    fn machine(cards: &[(u32, u32, u32)]) -> Vec<Candidate> {
        let candidate = |(ordinal, &(sm, multiprocessors, clock_khz))| Candidate {
            device: Device { raw: 0, ordinal },
            name: format!("sm_{sm}"),
            capability: ComputeCapability::new(sm / 10, sm % 10),
            memory: 1000,
            multiprocessors,
            clock_khz,
            prohibited: false,
            lacks: Vec::new(),
        };
        cards.iter().enumerate().map(candidate).collect()
    }

    fn fastest(candidates: Vec<Candidate>) -> usize {
        Requirements::new().choose(candidates, Candidate::speed).unwrap().ordinal
    }

    #[test]
    fn an_h100_beats_a_t4_and_a_tie_goes_to_the_first() {
        assert_eq!(fastest(machine(&[T4, H100, H100])), 1);
    }

    #[test]
    fn an_unknown_capability_counts_as_128_cores() {
        assert_eq!(fastest(machine(&[(90, 10, 999), (990, 10, 1000), (90, 10, 1000)])), 1);
    }

    #[test]
    fn a_prohibited_device_never_wins() {
        let mut candidates = machine(&[H100, (75, 0, 0)]);
        candidates[0].prohibited = true;
        assert_eq!(fastest(candidates), 1);
    }

    #[test]
    fn every_reason_is_given_for_every_device() {
        let mut candidates = machine(&[T4, H100]);
        candidates[0].memory = 999;
        candidates[1].lacks.push("managed memory");
        let needs = Requirements::new().compute_capability(ComputeCapability::new(9, 0));
        assert_eq!(
            needs.memory(1000).choose(candidates, Candidate::speed).unwrap_err().to_string(),
            "no CUDA device will do:\n  \
             device 0 (sm_75): its compute capability is 7.5, below 9.0; \
             it has 999 bytes of memory, fewer than 1000\n  \
             device 1 (sm_90): it lacks managed memory"
        );
    }
}
