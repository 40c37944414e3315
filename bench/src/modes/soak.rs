//! Ten million times: allocate a buffer, launch a kernel on it and drop it. Then ten million
//! checked launches with no wait between them. Memory must stay flat.

use cuda_rs::{Context, In, InOut, LaunchConfig, Out, Program, Source};

use crate::{Bench, Result, api};

/// Less than a byte for each launch.
const TOLERANCE: usize = 4 << 20;

const BATCHES: u32 = 10;

pub fn run(bench: &Bench) -> Result<()> {
    let batch = bench.size(1_000_000, 500);
    allocations(bench, batch)?;
    checked_launches(&bench.gpu, batch)
}

fn allocations(bench: &Bench, batch: u32) -> Result<()> {
    let gpu = &bench.gpu;
    // Buffers have up to 1 MiB. They are small under `--quick`, because the simulator's device
    // memory counts as host memory.
    let sizes = bench.size(19, 4);
    let tally = gpu.load(&api::kernels(gpu)?)?.kernel::<(Out<u32>, InOut<u32>)>("tally")?;
    let stream = gpu.stream()?;
    let mut count = stream.zeros(1)?;
    watch_memory(gpu, "launches", batch, |done| {
        for index in 0..batch {
            let mut scratch = stream.alloc(1 << (index % sizes))?;
            // SAFETY: both buffers have an element, and the kernel writes `scratch` before it reads
            // it.
            unsafe { stream.launch(&tally, LaunchConfig::new(1, 1), (&mut scratch, &mut count)) }?;
        }
        let counted = stream.download(&count)?[0];
        ensure!(counted == done, "{counted} of {done} launches ran");
        Ok(())
    })
}

fn checked_launches(gpu: &Context, batch: u32) -> Result<()> {
    let source = Source::cuda(include_str!("../../kernels/common.cu"));
    let module = gpu.compile(Program::new(source).checked())?;
    let add = module.checked_kernel::<(In<u32>, In<u32>, InOut<u32>, u32)>("add")?;
    let stream = gpu.stream()?;
    let one = stream.upload(&[1])?;
    let mut sum = stream.zeros(1)?;
    watch_memory(gpu, "checked", batch, |_| {
        for _ in 0..batch {
            stream.run(&add, LaunchConfig::new(1, 1), (&one, &one, &mut sum, 1))?;
        }
        Ok(())
    })?;
    let counted = stream.download(&sum)?[0] / 2;
    ensure!(counted == BATCHES * batch, "{counted} of {} launches ran", BATCHES * batch);
    Ok(())
}

/// Calls `run_batch` with the number of launches that there will have been after it, and fails if
/// memory grows from one batch to a later one.
fn watch_memory(
    gpu: &Context,
    heading: &str,
    batch: u32,
    mut run_batch: impl FnMut(u32) -> Result<()>,
) -> Result<()> {
    println!("{heading:>10}{:>16}{:>20}", "host RSS, KiB", "device free, KiB");
    let mut first = None;
    let mut host_growth = 0;
    let mut device_growth = 0;
    for done in (1..=BATCHES).map(|batches| batches * batch) {
        run_batch(done)?;
        let (resident, free) = (resident_bytes()?, gpu.free_memory()?);
        println!("{done:10}{:16}{:20}", resident >> 10, free >> 10);
        // The first batch fills the pools and the driver's queues, so growth is measured from its
        // end.
        let (first_resident, first_free) = *first.get_or_insert((resident, free));
        host_growth = resident.saturating_sub(first_resident).max(host_growth);
        device_growth = first_free.saturating_sub(free).max(device_growth);
    }
    ensure!(host_growth <= TOLERANCE, "host memory grew by {} KiB", host_growth >> 10);
    ensure!(device_growth <= TOLERANCE, "device memory grew by {} KiB", device_growth >> 10);
    println!("both are flat");
    Ok(())
}

fn resident_bytes() -> Result<usize> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse::<usize>()? << 10)
}
