//! Random programs over several streams, contexts and threads, held against a sequential model.
//!
//! The simulator's adversarial scheduling makes a missing wait show. On a GPU, short stalls stand
//! in for it, and a rare race needs more programs: `RANDOM_PROGRAMS` sets how many. On the
//! simulator, a step also fails if it blocks and should not.
//!
//! Most programs have launches that fail. The model says which buffers depend on those, and a read
//! must give an error for just those buffers.

mod failures;
mod listeners;

use std::mem::forget;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use cuda_rs::*;
use failures::{CheckedKernels, Step};
use fastrand::Rng;

use crate::common::{Foreign, ONE, Rig, block_on, foreign_copy, record_launch};
use crate::waits::NoWaits;

const LEN: usize = 48;
const STAGED: usize = (1 << 20) + 1;

enum Storage {
    Device(DeviceBuffer<u32>),
    Host(HostBuffer<u32>),
}

/// A buffer, and what it would hold if each step ran to its end before the next began.
struct Buffer {
    storage: Storage,
    model: Vec<u32>,
    is_damaged: bool,
}

struct Tools {
    rig: Rig,
    delay: Kernel<(u32,)>,
    count: Kernel<(Atomic<u32>,)>,
    checked: CheckedKernels,
}

/// One thread's part of a program. It owns some buffers, and may read others.
struct Actor<'a> {
    random: Rng,
    tools: &'a [Tools],
    /// Each with the index of its context's tools.
    streams: Vec<(usize, Stream)>,
    own: Vec<Buffer>,
    shared: &'a [Buffer],
    may_fail: bool,
}

impl Buffer {
    fn sound(storage: Storage, model: Vec<u32>) -> Self {
        Self { storage, model, is_damaged: false }
    }

    fn whole(&self) -> Result<Slice<'_, u32>> {
        self.part(0..LEN)
    }

    fn whole_mut(&mut self) -> Result<SliceMut<'_, u32>> {
        self.part_mut(0..LEN)
    }

    /// The model's side of a copy of all of `from`.
    fn copy_model(&mut self, from: &Self) {
        self.model.clone_from(&from.model);
        self.is_damaged = from.is_damaged;
    }

    fn part(&self, range: Range<usize>) -> Result<Slice<'_, u32>> {
        match &self.storage {
            Storage::Device(buffer) => buffer.slice(range),
            Storage::Host(buffer) => buffer.slice(range),
        }
    }

    fn part_mut(&mut self, range: Range<usize>) -> Result<SliceMut<'_, u32>> {
        match &mut self.storage {
            Storage::Device(buffer) => buffer.slice_mut(range),
            Storage::Host(buffer) => buffer.slice_mut(range),
        }
    }

    fn check(&self, stream: &Stream, by_view: bool) -> Result<()> {
        let read = match &self.storage {
            Storage::Host(buffer) if by_view => buffer.read().map(|view| view.to_vec()),
            _ => stream.download(&self.whole()?),
        };
        expect(read, &self.model, self.is_damaged)
    }

    /// Checks that it is damaged as the model says, and then its values whether it is or not.
    fn check_and_clear(&mut self, stream: &Stream) -> Result<()> {
        self.check(stream, true)?;
        if std::mem::take(&mut self.is_damaged) {
            stream.clear_failure(&mut self.whole_mut()?)?;
            self.check(stream, true)?;
        }
        Ok(())
    }
}

/// Asserts that a read has given a failure if its data is damaged, and otherwise these values.
#[track_caller]
fn expect(read: Result<Vec<u32>>, model: &[u32], is_damaged: bool) -> Result<()> {
    match read {
        Err(Error::Violation { .. } | Error::Library { .. }) => {
            assert!(is_damaged, "sound data gave a failure")
        }
        Ok(values) => {
            assert!(!is_damaged, "damaged data gave `Ok`");
            assert_eq!(values, model);
        }
        Err(other) => return Err(other),
    }
    Ok(())
}

fn sum_of(a: &Buffer, b: &Buffer) -> Vec<u32> {
    a.model.iter().zip(&b.model).map(|(x, y)| x.wrapping_add(*y)).collect()
}

impl Actor<'_> {
    fn run(&mut self, steps: usize) -> Result<()> {
        (0..steps).try_for_each(|_| self.step())
    }

    fn step(&mut self) -> Result<()> {
        let slot = self.random.usize(..self.streams.len());
        let (context, stream) = self.streams[slot].clone();
        let tools = &self.tools[context];
        if self.own.len() < 4 {
            return self.allocate(&stream);
        }
        let mut target = self.own.swap_remove(self.random.usize(..self.own.len()));
        let readable: Vec<&Buffer> = self.own.iter().chain(self.shared).collect();
        let [a, b] = [(); 2].map(|()| readable[self.random.usize(..readable.len())]);
        let start = self.random.usize(..LEN / 2);
        let (range, value) = (start..start + LEN / 2, self.random.u32(..));

        let choice = self.random.u8(..96);
        let is_damaged = a.is_damaged || b.is_damaged;
        let beside = self.streams.iter().filter(|(its, _)| *its == context).map(|(_, other)| other);
        let step = Step {
            kernels: &tools.checked,
            stream: &stream,
            other: beside.cycle().nth(value as usize % 7).unwrap(),
            a,
            b,
            value,
            fails: self.may_fail && self.random.u8(..3) > 0,
        };
        let is_host = |buffer: &Buffer| matches!(buffer.storage, Storage::Host(_));
        let may_wait = match choice {
            // A copy between host buffers, and the drop of one.
            3..9 | 56 | 57 => is_host(a) && is_host(&target),
            31..34 | 68..71 | 75 => is_host(&target),
            // Views, copies of slices, and synchronisations.
            20..31 | 36 | 38 | 58..62 | 74 | 80..92 | 95 => true,
            // Another thread's wait can leave the stream idle.
            39 => !self.shared.is_empty(),
            _ => false,
        };
        let _check = (!may_wait).then(|| NoWaits::begin(format!("step {choice}")));

        match (choice, &mut target.storage) {
            (0..3, _) => {
                stream.fill(&mut target.part_mut(range.clone())?, value)?;
                target.model[range].fill(value);
            }
            (3..9, _) => {
                stream.copy(&a.part(0..LEN / 2)?, &mut target.part_mut(range.clone())?)?;
                target.model[range].copy_from_slice(&a.model[..LEN / 2]);
                target.is_damaged |= a.is_damaged;
            }
            (9..20, _) => {
                let (x, y) = (a.part(0..LEN)?, b.part(0..LEN)?);
                tools.rig.add(&stream, (&x, &y), &mut target.part_mut(0..LEN)?, LEN as u32)?;
                target.model = sum_of(a, b);
                target.is_damaged |= is_damaged;
            }
            (20, _) => a.check(&stream, false)?,
            (21 | 22, _) => a.check(&stream, true)?,
            (23..31, Storage::Host(buffer)) if target.is_damaged => {
                expect(buffer.write().map(|view| view.to_vec()), &[], true)?;
                target.check_and_clear(&stream)?;
            }
            (23..26, Storage::Host(buffer)) => {
                let mut view = buffer.write()?;
                assert_eq!(*view, target.model);
                (view[start], target.model[start]) = (value, value);
            }
            (26..29, Storage::Host(buffer)) => {
                forget(buffer.read()?);
                let cells = buffer.atomics();
                if !matches!(cells, Err(Error::Unsupported { .. })) {
                    let cells = cells?;
                    for (context, stream) in &self.streams[slot..] {
                        // SAFETY: the kernel adds to the first cell, atomically.
                        unsafe { stream.launch(&self.tools[*context].count, ONE(), (&cells,)) }?;
                    }
                    cells[0].fetch_add(value, Relaxed);
                    let launches = (self.streams.len() - slot) as u32;
                    target.model[0] = target.model[0].wrapping_add(value).wrapping_add(launches);
                }
            }
            // A view is a borrowed slice that the driver knows to be pinned or managed.
            (29 | 30, Storage::Host(buffer)) => {
                let mut view = buffer.write()?;
                let copied = stream.copy(&a.whole()?, &mut *view);
                expect(copied.map(|()| view.to_vec()), &a.model, a.is_damaged)?;
                if !a.is_damaged {
                    target.model.clone_from(&a.model);
                }
                assert_eq!(*view, target.model);
            }
            (31..34, _) => return Ok(()),
            (34, Storage::Device(_)) => {
                forget(target);
                return Ok(());
            }
            (40..43 | 45..52, _) => {
                // The graph is dropped under its replay.
                let (x, y) = (a.part(0..LEN)?, b.part(0..LEN)?);
                let (sum, config) = (&tools.rig.sum, LaunchConfig::new(1, 32));
                let captured = stream.context().record(|stream| {
                    let side = stream.fork()?;
                    record_launch(
                        stream,
                        sum,
                        config,
                        (&x, &y, &mut target.part_mut(0..LEN)?, LEN as u32),
                    )?;
                    let mut part = target.part_mut(range.clone())?;
                    let added = match value % 3 {
                        0 => side.fill(&mut part, value),
                        1 => side.copy(&x.slice(..LEN / 2)?, &mut part),
                        _ => Ok(()),
                    };
                    match added {
                        Err(Error::Unreachable { .. }) => Ok(None),
                        added => added.map(|()| Some(value % 3)),
                    }
                });
                let (mut graph, added) = captured?;
                // SAFETY: the kernel keeps to `LEN` elements of each buffer.
                unsafe { stream.replay(&mut graph) }?;
                target.model = sum_of(a, b);
                target.is_damaged |= is_damaged;
                match added {
                    Some(0) => target.model[range].fill(value),
                    Some(1) => target.model[range].copy_from_slice(&a.model[..LEN / 2]),
                    _ => {}
                }
            }
            (52..56, Storage::Device(_)) => {
                let Storage::Device(whole) = target.storage else { unreachable!() };
                let (mut left, mut right) = whole.split_at(LEN / 2)?;
                let other = &self.streams[value as usize % self.streams.len()].1;
                stream.copy(&a.part(range.clone())?, &mut left)?;
                if value % 2 == 0 {
                    other.copy(&b.part(0..LEN / 2)?, &mut right)?;
                    target.model[LEN / 2..].copy_from_slice(&b.model[..LEN / 2]);
                    target.is_damaged = b.is_damaged;
                }
                if value % 3 == 0 {
                    // The whole is freed after the work on both parts.
                    return Ok(());
                }
                target.model[..LEN / 2].copy_from_slice(&a.model[range]);
                target.is_damaged |= a.is_damaged;
                target.storage = Storage::Device(left.join(right)?);
            }
            (59, _) if value % 4 == 0 => {
                // Large enough to be staged. One end of each copy is in use on another stream.
                let (other, mut host) =
                    (&self.streams[value as usize / 4 % self.streams.len()].1, vec![0; STAGED]);
                let mut large = stream.zeros(STAGED)?;
                other.copy(&a.part(0..LEN)?, &mut large.slice_mut(STAGED - LEN..)?)?;
                let copied = stream.copy(&large, &mut host);
                expect(copied.map(|()| host[STAGED - LEN..].to_vec()), &a.model, a.is_damaged)?;
                assert!(!a.is_damaged || host[STAGED - LEN..] == [0; LEN]);
                other.copy(&large.slice(STAGED - LEN..)?, &mut target.part_mut(0..LEN)?)?;
                host[STAGED - LEN..].fill(value);
                stream.copy(&host, &mut large)?;
                target.copy_model(a);
            }
            (60 | 61, _) => {
                // Reads on two streams, so many that both become shared readers.
                let other = &self.streams[(slot + 1) % self.streams.len()].1;
                let mut copies = [stream.zeros(LEN)?, other.zeros(LEN)?];
                for round in 0..12 {
                    stream.copy(&target.part(0..LEN)?, &mut copies[0])?;
                    other.copy(&target.part(0..LEN)?, &mut copies[1])?;
                    if round == 10 {
                        self.waited(other.synchronize())?;
                    }
                }
                stream.fill(&mut target.part_mut(0..LEN)?, value)?;
                let [_, copy] = copies;
                let model = std::mem::replace(&mut target.model, vec![value; LEN]);
                let is_damaged = std::mem::take(&mut target.is_damaged);
                self.own.push(Buffer { storage: Storage::Device(copy), model, is_damaged });
            }
            (64..68, _) => {
                // The graph and its temporaries are dropped under its replay.
                let (x, y, mut to) = (a.part(0..LEN)?, b.part(0..LEN)?, target.part_mut(0..LEN)?);
                let (mut graph, sum) = stream.context().record(|stream| {
                    let (side, mut sum) = (stream.fork()?, stream.zeros(LEN)?);
                    tools.rig.add(&side, (&x, &y), &mut sum, LEN as u32)?;
                    sum = stream.upload(&sum)?;
                    let (copy, raw) = (side.upload(&sum)?, stream.as_raw());
                    stream.lend((&copy, &mut to), |(from, to)| foreign_copy(raw, from, to, LEN))?;
                    Ok::<_, Error>(sum)
                })?;
                // SAFETY: the kernel and the loan keep to `LEN` elements of each buffer.
                unsafe { stream.replay(&mut graph) }?;
                target.model = sum_of(a, b);
                target.is_damaged |= is_damaged;
                let model = target.model.clone();
                self.own.push(Buffer { storage: Storage::Device(sum), model, is_damaged });
            }
            (68..71, _) => {
                // Two threads write a half each, one of them in a loan.
                let other = &self.streams[value as usize % self.streams.len()].1;
                let (source, mut whole) =
                    (other.upload(&a.part(range.clone())?)?, target.part_mut(0..LEN)?);
                let (mut left, right) = whole.split_at_mut(LEN / 2)?;
                thread::scope(|scope| {
                    let fill = scope.spawn(|| stream.fill(&mut right.cast::<i32>()?, value as i32));
                    let copy = |(from, to)| foreign_copy(other.as_raw(), from, to, LEN / 2);
                    other.lend((&source, &mut left), copy).and(fill.join().unwrap())
                })?;
                target.model = [&a.model[range], &[value; LEN / 2]].concat();
                target.is_damaged |= a.is_damaged;
            }
            (71..74, _) => {
                // The second buffer has the memory of the first, which is still being read.
                let other = &self.streams[value as usize % self.streams.len()].1;
                let mut arena = stream.arena(4 * LEN)?;
                let first = arena.alloc(LEN)?.copy_from(other, &a.part(0..LEN)?)?;
                other.copy(&first, &mut target.part_mut(0..LEN)?)?;
                target.copy_model(a);
                drop(first);
                arena.reset()?;
                let storage = Storage::Device(arena.alloc(LEN)?.fill(&stream, value)?);
                self.own.push(Buffer::sound(storage, vec![value; LEN]));
            }
            (74, _) => {
                let file = tempfile::NamedTempFile::new().unwrap();
                let written = stream.write_file(&a.whole()?, file.path(), 0);
                expect(written.map(|()| Vec::new()), &[], a.is_damaged)?;
                if !a.is_damaged {
                    stream.read_file(file.path(), 0, &mut target.whole_mut()?)?;
                    target.copy_model(a);
                }
            }
            (75, _) => {
                let to = value as usize % (LEN / 2 + 1);
                stream.copy_within(&mut target.part_mut(0..LEN)?, range.clone(), to)?;
                target.model.copy_within(range, to);
            }
            (76..80, _) => step.launch(&mut target)?,
            (80..87, _) => step.overwrite(&mut target)?,
            (87, _) => step.fallible_loan(&mut target)?,
            (88, _) => step.loans_with_listener(&mut target)?,
            // A variable has one handle at a time, so only the first thread uses it.
            (89..92, _) if self.shared.is_empty() && context == 0 => {
                step.through_variable(&mut target)?
            }
            (92..95, _) => {
                let second = step.updated_replays(&mut target)?;
                self.own.push(second);
            }
            (95, _) => {
                for mut copy in step.replays()? {
                    copy.check_and_clear(&stream)?;
                }
            }
            (62 | 63, _) => self.replay_many_times(context)?,
            (39, _) => {
                target.model[range.clone()].fill(value);
                // On an idle stream, the copy would wait for its own bytes.
                stream.lend((), drop)?;
                stream.copy(&[value; LEN / 2], &mut target.part_mut(range)?)?;
            }
            (44, _) => {
                match target.storage {
                    Storage::Device(buffer) => buffer.drop_later(),
                    Storage::Host(buffer) => buffer.drop_later(),
                }
                return Ok(());
            }
            (56 | 57, _) => {
                let foreign = Foreign::new(stream.context())?;
                let (from, mut to) = (a.part(0..LEN)?, target.part_mut(0..LEN)?);
                foreign
                    .adopted()
                    .lend((&from, &mut to), |(from, to)| foreign.copy(from, to, LEN))?;
                target.model.clone_from(&a.model);
                target.is_damaged |= a.is_damaged;
            }
            (43, _) if value % 2 == 0 => self.waited(block_on(stream.done()))?,
            (43, _) if value % 3 == 0 => {
                expect(block_on(stream.download_async(&a.whole()?)), &a.model, a.is_damaged)?
            }
            (43, _) => forget(stream.record()?.done()),
            (35, _) => self.streams[slot].1 = tools.rig.gpu.stream()?,
            (36, _) if value % 2 == 0 => self.waited(stream.synchronize())?,
            (36, _) => self.waited(stream.record()?.is_done())?,
            // SAFETY: the kernel touches no memory.
            (37, _) => unsafe { stream.launch(&tools.delay, ONE(), (1,)) }?,
            (38 | 58, _) if self.shared.is_empty() => self.fork()?,
            _ if self.own.len() < 8 => self.allocate(&stream)?,
            _ => {}
        }
        self.own.push(target);
        Ok(())
    }

    /// Replays one graph on any of its context's streams, between other uses of its buffers.
    fn replay_many_times(&mut self, context: usize) -> Result<()> {
        let Rig { gpu, sum, stream: first, .. } = &self.tools[context].rig;
        let mut inputs = [first.upload(&[1u32; LEN])?, first.upload(&[2u32; LEN])?];
        let (mut total, mut scratch) = (first.zeros(LEN)?, first.zeros(LEN)?);
        let config = LaunchConfig::new(1, 32);
        let (mut graph, node) = gpu.record(|stream| {
            let node =
                record_launch(stream, sum, config, (&inputs[0], &total, &mut scratch, LEN as u32));
            stream.copy(&scratch, &mut total).and(node)
        })?;
        let (mut values, mut chosen, mut expected, mut copies) = ([1u32, 2], 0, 0u32, Vec::new());
        for _ in 0..12 {
            let (its_context, stream) = &self.streams[self.random.usize(..self.streams.len())];
            let (index, value) = (self.random.usize(..2), self.random.u32(..));
            match self.random.u8(..11) {
                0 => stream.fill(&mut inputs[index], value).map(|()| values[index] = value)?,
                1 => copies.push((stream.upload(&total)?, expected)),
                2 => {
                    let args = (&inputs[index], &total, &mut scratch, LEN as u32);
                    graph.update(&node, config, args).map(|()| chosen = index)?;
                }
                3 if *its_context == context => {
                    let (part, mut copy) = (inputs[index].split_at_mut(LEN)?.0, stream.zeros(LEN)?);
                    let work = |(from, to)| foreign_copy(stream.as_raw(), from, to, LEN);
                    stream.lend((&part, &mut copy), work)?;
                    copies.push((copy, values[index]));
                }
                _ if *its_context == context => {
                    // Many in a row outlast the event window, so that the buffers are linked.
                    for _ in 0..if value % 4 == 0 { 10 } else { 1 } {
                        // SAFETY: the kernel keeps to `LEN` elements of each buffer.
                        unsafe { stream.replay(&mut graph) }?;
                        expected = expected.wrapping_add(values[chosen]);
                    }
                }
                _ => {}
            }
        }
        drop(graph);
        copies.push((total, expected));
        for (copy, expected) in copies {
            assert_eq!(block_on(first.download_async(&copy))?, [expected; LEN]);
        }
        Ok(())
    }

    fn allocate(&mut self, stream: &Stream) -> Result<()> {
        let model: Vec<u32> = (0..LEN).map(|_| self.random.u32(..)).collect();
        let mut host = match self.random.u8(..6) {
            5 => stream.context().register(vec![0; LEN])?,
            0 => stream.context().pinned(LEN)?,
            1 => stream.context().managed(LEN)?,
            kind => {
                let model = if kind == 2 { vec![0; LEN] } else { model };
                let buffer = if kind == 2 { stream.zeros(LEN) } else { stream.upload(&model) }?;
                self.own.push(Buffer::sound(Storage::Device(buffer), model));
                return Ok(());
            }
        };
        host.write()?.copy_from_slice(&model);
        self.own.push(Buffer::sound(Storage::Host(host), model));
        Ok(())
    }

    /// Lends two buffers to three threads, which use the same streams, and deals out the rest.
    fn fork(&mut self) -> Result<()> {
        let mut dealt = self.own.split_off(2);
        let actors = [(); 3].map(|()| Actor {
            random: self.random.fork(),
            tools: self.tools,
            streams: self.streams.clone(),
            own: dealt.split_off(dealt.len() / 2),
            shared: &self.own,
            may_fail: self.may_fail,
        });
        let results = thread::scope(|scope| {
            let threads =
                actors.map(|mut actor| scope.spawn(move || actor.run(12).map(|()| actor.own)));
            threads.map(|thread| thread.join().unwrap())
        });
        for (index, own) in results.into_iter().enumerate() {
            self.own.extend(own?.into_iter().skip(index));
        }
        Ok(())
    }
}

#[test]
fn random_programs_give_what_they_would_one_step_at_a_time() -> Result<()> {
    let device = Device::get(0)?;
    let program = Program::new(Source::cuda(failures::SOURCE)).checked();
    let checked = program.compile(ComputeCapability::new(7, 5))?;
    let equip = |gpu: Context| -> Result<Tools> {
        gpu.set_copy_threads(4)?;
        let rig = Rig::on(gpu)?;
        Ok(Tools {
            delay: rig.module.kernel("delay")?,
            count: rig.module.kernel("count")?,
            checked: CheckedKernels::new(rig.gpu.load(&checked)?)?,
            rig,
        })
    };
    let tools = [equip(device.context()?)?, equip(device.create_context()?)?];
    let programs = std::env::var("RANDOM_PROGRAMS").map_or(60, |count| count.parse().unwrap());
    for seed in 0..programs {
        println!("seed {seed}");
        let stream = |context: usize| Ok((context, tools[context].rig.gpu.stream()?));
        let streams =
            [0, 0, 0, seed as usize % 2].into_iter().map(stream).collect::<Result<_>>()?;
        let mut actor = Actor {
            random: Rng::with_seed(seed),
            tools: &tools,
            streams,
            own: Vec::new(),
            shared: &[],
            may_fail: seed % 3 != 0,
        };
        actor.run(180)?;
        for buffer in &mut actor.own {
            buffer.check_and_clear(&tools[0].rig.stream)?;
        }
        for tools in &tools {
            actor.waited(tools.rig.gpu.synchronize())?;
        }
        listeners::check_notices();
    }
    assert!(listeners::has_seen_loans());
    Ok(())
}
