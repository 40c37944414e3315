//! The step of a random program whose loans must know of a damaged input before they start.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use cuda_rs::*;

use super::buffer::{Buffer, LEN, sum_of};
use super::failures::count;
use super::step::Step;
use crate::common::{foreign_copy, succeeds};

const ROUNDS: usize = 4;

/// How many loans have started with the right notice, and how many with a wrong or a missing one.
static RIGHT: AtomicUsize = AtomicUsize::new(0);
static WRONG: AtomicUsize = AtomicUsize::new(0);

/// Asserts that every loan so far was told of a damaged input in time, and of no sound one.
pub fn check_notices() {
    assert_eq!(WRONG.load(SeqCst), 0, "beside {} right notices", RIGHT.load(SeqCst));
}

pub fn has_seen_loans() -> bool {
    RIGHT.load(SeqCst) > 0
}

/// Where the launch that can damage the input is, relative to the work that may be recorded.
#[derive(Clone, Copy, PartialEq)]
enum Launch {
    Outside,
    BeforeLoan,
    AfterLoan,
}

/// The operations of one source, by number.
#[derive(Default)]
struct Operations {
    /// Those that the listener has been called for.
    told: BTreeSet<u64>,
    /// Those whose input is damaged in the model.
    damaged: BTreeSet<u64>,
    started: u64,
}

/// The first work of each loan.
///
/// # Safety
///
/// `operations` is a live `Mutex<Operations>`.
unsafe extern "C" fn start(operations: *mut c_void) {
    // SAFETY: the caller vouches for it.
    let mut operations = unsafe { &*operations.cast::<Mutex<Operations>>() }.lock().unwrap();
    let number = operations.started;
    operations.started += 1;
    let is_right = operations.told.contains(&number) == operations.damaged.contains(&number);
    if is_right { &RIGHT } else { &WRONG }.fetch_add(1, SeqCst);
}

impl Step<'_> {
    /// Has loans copy twice `a` to the target, several times, in runs or in replays.
    pub fn loans_with_listener(&self, target: &mut Buffer) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(self.value.into());
        let launch = [Launch::Outside, Launch::BeforeLoan, Launch::AfterLoan][random.usize(..3)];
        let operations: &Mutex<Operations> = Box::leak(Box::default());
        let listener = |number| _ = operations.lock().unwrap().told.insert(number);
        let source = FailureSource::with_listener(|_| None, listener);

        let a = self.a.whole()?;
        let mut n = self.stream.upload(&[count(false)])?;
        let mut input = self.stream.zeros(LEN)?;
        self.kernels.double(self.stream, &a, &mut input, &n)?;
        let mut output = target.whole_mut()?;
        let mut work = |stream: &Stream, input: &mut DeviceBuffer<u32>, n: &DeviceBuffer<u32>| {
            if launch == Launch::BeforeLoan {
                self.kernels.double(stream, &a, input, n)?;
            }
            stream.lend_fallible(&source, (&*input, WriteOnly(&mut output)), |(from, to)| {
                let raw = stream.as_raw();
                let data = std::ptr::from_ref(operations).cast_mut().cast();
                // SAFETY: the stream is alive, and the data is never freed.
                succeeds(unsafe { cuda_sys::cuLaunchHostFunc(raw, Some(start), data) });
                foreign_copy(raw, from, to, LEN);
            })?;
            if launch == Launch::AfterLoan {
                self.kernels.double(stream, &a, input, n)?;
            }
            Ok::<_, Error>(())
        };
        let (mut graph, ()) = self.stream.context().record(|it| work(it, &mut input, &n))?;

        let mut is_damaged = self.a.is_damaged;
        for number in 0..ROUNDS as u64 {
            let stream = if random.bool() { self.stream } else { self.other };
            if random.bool() {
                stream.clear_failure(&mut input)?;
                is_damaged = false;
            }
            let fails = self.fails && random.bool();
            stream.fill(&mut n, count(fails))?;
            if launch == Launch::Outside {
                self.kernels.double(self.other, &a, &mut input, &n)?;
            }
            let damages = fails || self.a.is_damaged;
            if is_damaged || (damages && launch != Launch::AfterLoan) {
                operations.lock().unwrap().damaged.insert(number);
            }
            is_damaged |= damages;
            if random.bool() {
                work(stream, &mut input, &n)?;
            } else {
                // SAFETY: the loan keeps to `LEN` elements of each buffer.
                unsafe { stream.replay(&mut graph) }?;
            }
        }
        target.model = sum_of(self.a, self.a);
        target.is_damaged |= !operations.lock().unwrap().damaged.is_empty();
        Ok(())
    }
}
