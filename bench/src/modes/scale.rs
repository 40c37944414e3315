//! The cost of a launch and of an allocation as more is alive. C has as much alive, to show what
//! part of any growth is the driver's.

use crate::api::{Api, entrants};
use crate::cases::alloc::{MIB, time_batch};
use crate::cases::launch::{BATCH, Lane};
use crate::race::{Turn, race, time};
use crate::{Bench, Result, report};

#[derive(Clone, Copy, PartialEq)]
enum Crowd {
    Buffers,
    /// Launches since the last sync.
    Queued,
    /// Each has read a buffer that the timed launches read too.
    Streams,
}

pub fn run(bench: &Bench) -> Result<()> {
    println!("{}  growth of cuda-rs, c", report::pair_heading());
    // Streams come last, as the driver may keep something of them.
    for (crowd, name) in
        [(Crowd::Buffers, "buffers"), (Crowd::Queued, "queued"), (Crowd::Streams, "streams")]
    {
        let mut fewest = None;
        for count in bench.size([10, 1000, 10_000], [2, 10, 30]) {
            let entrants = entrants!(pair bench.contenders, |api| among(api, crowd, count));
            let set_ups = if crowd == Crowd::Streams && count > 1000 { 1 } else { 3 };
            let measured = race(bench.plan(set_ups, 30 / set_ups), &entrants)?;
            let fewest = fewest.get_or_insert_with(|| measured.clone());
            for ((call, times), fewest) in ["launch", "alloc"].iter().zip(&measured).zip(fewest) {
                let [ours, c] = [0, 1].map(|who| times[who].1.median / fewest[who].1.median);
                let row = report::pair(&format!("{call:7}{count:6} {name}"), times);
                println!("{row}  {ours:.2}×, {c:.2}×");
            }
        }
    }
    Ok(())
}

fn among(api: &impl Api, crowd: Crowd, count: u32) -> Result<impl Turn<2>> {
    let of = |kind| if crowd == kind { count } else { 0 };
    let mut lane = Lane::new(api)?;
    let buffers = (0..of(Crowd::Buffers)).map(|_| api.zeros(&lane.stream, 4096));
    let buffers = buffers.collect::<Result<Vec<_>>>()?;
    let mut readers =
        (0..of(Crowd::Streams)).map(|_| lane.sibling()).collect::<Result<Vec<_>>>()?;
    readers.iter_mut().try_for_each(|reader| reader.launch(1))?;
    readers.iter().chain([&lane]).try_for_each(Lane::check)?;

    let queued = of(Crowd::Queued);
    Ok(move || {
        let _alive = (&buffers, &readers);
        lane.launch(queued)?;
        let launch = time(BATCH, |times| lane.launch(times))?;
        let alloc = time_batch(api, &lane.stream, MIB, false, BATCH)?;
        lane.check().map(|()| [launch, alloc])
    })
}
