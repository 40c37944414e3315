//! The arithmetic of a product. A sum's terms are added in order, in `f64`, so an element of the
//! output depends neither on the layouts nor on the other rows and columns.

use std::ops::Range;

use crate::descriptors::{Activation, Form};
use crate::job::{Job, PARTS, Stage};
use crate::memory::{Fault, Memory};

/// The columns of one matrix.
type Columns = Vec<Vec<f64>>;

pub fn run(job: &Job, memory: &Memory) -> Result<(), Fault> {
    for batch in 0..job.output.layout.batches {
        match job.stage {
            Stage::Whole => finish(job, memory, batch, &partial_sums(job, memory, batch)?)?,
            Stage::Split => {
                for (column, sums) in partial_sums(job, memory, batch)?.iter().enumerate() {
                    memory.write(&job.workspace, batch, column, sums)?;
                }
            }
            Stage::Join => {
                let columns = 0..job.workspace.layout.columns;
                let parts = columns.map(|column| memory.read(&job.workspace, batch, column));
                finish(job, memory, batch, &parts.collect::<Result<Columns, _>>()?)?;
            }
        }
    }
    Ok(())
}

/// The columns of `b` as it is multiplied.
fn read_b(job: &Job, memory: &Memory, batch: usize) -> Result<Columns, Fault> {
    let stored = (0..job.b.layout.columns).map(|column| memory.read(&job.b, batch, column));
    let stored = stored.collect::<Result<Columns, _>>()?;
    if job.forms[1] == Form::Plain {
        return Ok(stored);
    }
    let row = |index: usize| stored.iter().map(|column| column[index]).collect();
    Ok((0..job.b.layout.rows).map(row).collect())
}

/// The [`PARTS`] parts of each column of `a * b` in turn, rounded to the type of the sums. `a` is
/// read a column at a time, as it holds a model's weights.
fn partial_sums(job: &Job, memory: &Memory, batch: usize) -> Result<Columns, Fault> {
    let b = read_b(job, memory, batch)?;
    let (rows, terms) = job.forms[0].shape(&job.a.layout);
    let terms_of =
        |part: usize| -> Range<usize> { terms * part / PARTS..terms * (part + 1) / PARTS };
    let mut parts = vec![vec![0.0; rows]; b.len() * PARTS];
    for index in 0..job.a.layout.columns {
        let of_a = memory.read(&job.a, batch, index)?;
        for (place, sums) in parts.iter_mut().enumerate() {
            let of_b = &b[place / PARTS];
            let terms = terms_of(place % PARTS);
            match job.forms[0] {
                Form::Transposed => sums[index] = dot(&of_a[terms.clone()], &of_b[terms]),
                Form::Plain if terms.contains(&index) => add_multiple(sums, &of_a, of_b[index]),
                Form::Plain => {}
            }
        }
    }
    for sum in parts.iter_mut().flatten() {
        *sum = job.workspace.layout.element.round(*sum);
    }
    Ok(parts)
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).fold(0.0, |sum, (left, right)| sum + left * right)
}

fn add_multiple(sums: &mut [f64], values: &[f64], factor: f64) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += value * factor;
    }
}

/// Joins the parts of the sums, applies the epilogue, and writes one matrix of the output.
fn finish(job: &Job, memory: &Memory, batch: usize, parts: &Columns) -> Result<(), Fault> {
    let mut alpha = job.alpha;
    for scale in job.scales.iter().filter(|scale| scale.is_given()) {
        alpha *= memory.read(scale, 0, 0)?[0];
    }
    let zeros = vec![0.0; job.output.layout.rows];
    let bias = if job.bias.is_given() { memory.read(&job.bias, 0, 0)? } else { zeros };
    for (column, parts) in parts.chunks(PARTS).enumerate() {
        let mut values = bias.clone();
        for part in parts {
            add_multiple(&mut values, part, alpha);
        }
        // With a `beta` of 0, the old output may hold anything.
        if job.beta != 0.0 {
            add_multiple(&mut values, &memory.read(&job.old, batch, column)?, job.beta);
        }
        for value in &mut values {
            *value = job.workspace.layout.element.round(activate(job.activation, *value));
        }
        memory.write(&job.output, batch, column, &values)?;
    }
    Ok(())
}

fn activate(activation: Activation, x: f64) -> f64 {
    match activation {
        Activation::None => x,
        Activation::Relu => x.max(0.0),
        // cuBLASLt uses this approximation.
        Activation::Gelu => {
            let inner = std::f64::consts::FRAC_2_PI.sqrt() * (x + 0.044_715 * x.powi(3));
            0.5 * x * (1.0 + inner.tanh())
        }
    }
}
