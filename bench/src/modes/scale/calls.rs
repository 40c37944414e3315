//! How the cost of a launch and of an allocation grows with the number of live buffers, streams or
//! queued launches.

use super::Series;
use crate::api::{Api, contenders};
use crate::cases::alloc::{MIB, time_batch};
use crate::cases::launch::{BATCH, Workload};
use crate::timing::{Trial, compare_times, time};
use crate::{Bench, Result};

#[derive(Clone, Copy, PartialEq)]
enum Load {
    Buffers,
    /// Launches since the last sync.
    Queued,
    /// Streams, each of which has read a buffer that the timed launches read too.
    Streams,
}

pub fn run(bench: &Bench) -> Result<()> {
    // Streams come last, because the driver may keep state for them after they are destroyed.
    for (load, name) in
        [(Load::Buffers, "buffers"), (Load::Queued, "queued"), (Load::Streams, "streams")]
    {
        let mut series = ["launch", "alloc"].map(|call| (call, Series::default()));
        for count in bench.size([10, 1000, 10_000], [2, 10, 30]) {
            let contenders = contenders!(pair bench.libraries, |api| under_load(api, load, count));
            let set_ups = if load == Load::Streams && count > 1000 { 1 } else { 3 };
            let measured = compare_times(bench.plan(set_ups, 30 / set_ups), &contenders)?;
            for ((call, series), times) in series.iter_mut().zip(&measured) {
                series.print(&format!("{call:7}{count:6} {name}"), times);
            }
        }
    }
    Ok(())
}

fn under_load(api: &impl Api, load: Load, count: u32) -> Result<impl Trial<2>> {
    let of = |kind| if load == kind { count } else { 0 };
    let mut workload = Workload::new(api)?;
    let buffers = (0..of(Load::Buffers)).map(|_| api.zeros(&workload.stream, 4096));
    let buffers = buffers.collect::<Result<Vec<_>>>()?;
    let mut readers =
        (0..of(Load::Streams)).map(|_| workload.sibling()).collect::<Result<Vec<_>>>()?;
    readers.iter_mut().try_for_each(|reader| reader.launch(1))?;
    readers.iter().chain([&workload]).try_for_each(Workload::check)?;

    let queued = of(Load::Queued);
    Ok(move || {
        let _alive = (&buffers, &readers);
        workload.launch(queued)?;
        let launch = time(BATCH, |times| workload.launch(times))?;
        let alloc = time_batch(api, &workload.stream, MIB, false, BATCH)?;
        workload.check().map(|()| [launch, alloc])
    })
}
