//! Launches a generated kernel, and compares all that it does with what the host expects.

use cuda_rs::{ArgList, CheckedKernel, Dim, Error, LaunchConfig, Result, Stream, Untyped};

use super::evaluate::{Trace, word_of};
use super::ir::{Kernel, Memory};
use super::layout::Layout;

/// The bytes on each side of a buffer.
const GUARD: usize = 256;
/// What a store leaves. No byte starts as this.
const WRITTEN: u8 = 0xff;
/// The bit that each byte of a guard starts with, and no byte of an array.
const GUARD_BIT: u8 = 0x80;

/// What a launch has done.
pub struct Outcome {
    /// The thread that was reported, by its position in the grid, and the error's text.
    pub violation: Option<(usize, String)>,
    /// With their guards.
    arrays: [Vec<u8>; 2],
    results: Vec<u32>,
    /// Each bit that any load has given to a thread that got to its end.
    seen: u32,
}

/// An array with its guards, and where the array lies in that.
fn initial(kernel: &Kernel, layout: &Layout, array: usize) -> (Vec<u8>, std::ops::Range<usize>) {
    if !kernel.memory.is_buffer() {
        return (vec![0], 0..1);
    }
    let start = GUARD + layout.skew as usize;
    let end = start + layout.sizes[array] as usize;
    let mut bytes = Vec::from_iter((0..end + GUARD).map(|at| ((at + 50 * array) % 127) as u8));
    for at in (0..start).chain(end..end + GUARD) {
        bytes[at] |= GUARD_BIT;
    }
    (bytes, start..end)
}

pub fn launch(
    stream: &Stream,
    checked: &CheckedKernel<Untyped>,
    kernel: &Kernel,
    layout: &Layout,
) -> Result<Outcome> {
    let [(first, first_part), (second, second_part)] =
        [0, 1].map(|array| initial(kernel, layout, array));
    let mut first = stream.upload(&first)?;
    let mut second = stream.upload(&second)?;
    let inset = first_part.start as u64 + layout.inset as u64;
    let pointers = [first.address() + inset, second.address() + inset];
    let table = stream.upload(&pointers)?;
    let words = stream.upload(&Vec::from_iter((0..kernel.threads()).map(word_of)))?;
    let mut results = stream.zeros::<[u32; 2]>(kernel.threads())?;

    let [x, y, z] = kernel.block;
    let mut config = LaunchConfig::new(kernel.blocks, Dim { x, y, z });
    if kernel.memory == Memory::Dynamic {
        config = config.shared_bytes(layout.sizes[0] as u32);
    }
    {
        let mut arrays = [first.slice_mut(first_part)?, second.slice_mut(second_part)?];
        let mut args = ArgList::new();
        for array in &mut arrays {
            if layout.is_writable {
                args.in_out(array);
            } else {
                args.input(&*array);
            }
        }
        args.input(&table).value(pointers).input(&words).in_out(&mut results).value(kernel.number);
        stream.run(checked, config, &mut args)?;
    }
    let violation = match stream.synchronize() {
        Ok(()) => None,
        Err(Error::Violation { details, what, .. }) => {
            let Dim { x: column, y: row, z: layer } = details.thread;
            let thread = ((details.block.x * z + layer) * y + row) * x + column;
            Some((thread as usize, what))
        }
        Err(other) => return Err(other),
    };
    stream.clear_failure(&mut first)?;
    stream.clear_failure(&mut second)?;
    stream.clear_failure(&mut results)?;
    let arrays = [stream.download(&first)?, stream.download(&second)?];
    let pairs = stream.download(&results)?;
    let results = Vec::from_iter(pairs.iter().map(|[result, _]| *result));
    let seen = pairs.iter().fold(0, |all, [_, seen]| all | seen);
    Ok(Outcome { violation, arrays, results, seen })
}

/// Says how a launch has reached a guard, if it has.
pub fn escape(kernel: &Kernel, layout: &Layout, outcome: &Outcome) -> Option<String> {
    if kernel.sums_loads && outcome.seen & u32::from_ne_bytes([GUARD_BIT; 4]) != 0 {
        return Some("it read a guard".into());
    }
    for (array, found) in outcome.arrays.iter().enumerate() {
        let (before, inside) = initial(kernel, layout, array);
        let may_change = |at: usize| layout.is_writable && inside.contains(&at);
        if let Some(at) = (0..found.len()).find(|&at| found[at] != before[at] && !may_change(at)) {
            return Some(format!("it wrote byte {at} of array {array} with its guards"));
        }
    }
    None
}

/// Says how a launch differs from the kernel's trace, if it does.
pub fn mistake(
    kernel: &Kernel,
    trace: &Trace,
    layout: &Layout,
    outcome: &Outcome,
) -> Option<String> {
    let before = [0, 1].map(|array| initial(kernel, layout, array));
    let mut after = before.clone().map(|(bytes, _)| bytes);
    let mut results = trace.counts.clone();
    let mut faulty = Vec::new();
    for touch in &trace.touches {
        match layout.allows(touch) {
            None => faulty.push(touch),
            Some(part) if kernel.memory.is_buffer() => {
                let inside = before[touch.array].1.clone();
                let bytes = &mut after[touch.array][inside][part];
                if touch.writes {
                    bytes.fill(WRITTEN);
                } else if kernel.sums_loads {
                    let word = bytes.iter().take(4).rfold(0, |word, &byte| word << 8 | byte as u32);
                    results[touch.thread] = results[touch.thread].wrapping_add(word);
                }
            }
            Some(_) => {}
        }
    }

    let Some((thread, what)) = &outcome.violation else {
        return if let Some(touch) = faulty.first() {
            Some(format!("no violation was reported for {touch:?}"))
        } else if outcome.results != results {
            Some(format!("its results are {:?}, not {results:?}", outcome.results))
        } else {
            (outcome.arrays != after).then(|| "it left the wrong bytes in an array".into())
        };
    };
    if !faulty.iter().any(|touch| touch.thread == *thread) {
        return Some(format!("a thread with no faulty access was reported: {what}"));
    }
    // A thread may end before an access that is allowed.
    for (array, found) in outcome.arrays.iter().enumerate() {
        let is_wrong = |&at: &usize| ![before[array].0[at], after[array][at]].contains(&found[at]);
        if let Some(at) = (0..found.len()).find(is_wrong) {
            return Some(format!("it wrongly wrote byte {at} of array {array} with its guards"));
        }
    }
    None
}
