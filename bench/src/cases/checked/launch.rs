//! The host's cost of launching a checked kernel, against C's launch of the plain one.

use cuda_rs::{In, InOut, LaunchConfig, Program, Source};

use crate::api::{IN_C, OURS, WORDS, contenders};
use crate::cases::launch;
use crate::timing::{Contender, Times, compare_times, time};
use crate::{Bench, Result};

const SOURCE: &str = include_str!("../../../kernels/common.cu");

pub fn measure(bench: &Bench) -> Result<Vec<Times>> {
    let module = bench.gpu.compile(Program::new(Source::cuda(SOURCE)).checked())?;
    let add = &module.checked_kernel::<(In<u32>, In<u32>, InOut<u32>, u32)>("add")?;
    let batches = || {
        let (stream, mut launches) = (bench.gpu.stream()?, 0);
        let ones = || stream.upload(&[1; WORDS as usize]);
        let (a, b, mut c) = (ones()?, ones()?, stream.zeros(WORDS as usize)?);
        Ok(move || {
            let mut once =
                |_| stream.run(add, LaunchConfig::new(1, WORDS), (&a, &b, &mut c, WORDS));
            let each = time(launch::BATCH, |times| Ok((0..times).try_for_each(&mut once)?))?;
            launches += launch::BATCH;
            ensure!(stream.download(&c)? == [2 * launches; WORDS as usize], "the sums are wrong");
            Ok([each])
        })
    };
    let mut contenders = contenders!(all bench.libraries, |api| launch::batches(api));
    contenders.retain(|contender| contender.name == IN_C);
    contenders.insert(0, Contender::new(OURS, batches));
    Ok(compare_times(bench.plan(10, 80), &contenders)?.into())
}
