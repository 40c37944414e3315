//! Runs a kernel on the host with no bounds, and notes each access that it makes.

use super::ir::*;

/// A kernel in which a thread runs more instructions is not used. So every loop is bounded.
const MOST_STEPS: usize = 1000;

/// An access that a thread has made. Its offset is without the bias.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub thread: usize,
    pub array: usize,
    pub offset: i64,
    /// The width at which its address wraps.
    pub address_bits: u32,
    pub bytes: i64,
    pub align: i64,
    pub writes: bool,
}

#[derive(Default)]
pub struct Trace {
    pub touches: Vec<Touch>,
    /// Each thread's result, without what it has loaded.
    pub counts: Vec<u32>,
    /// Whether a loop's counter or limit has wrapped, as a signed or an unsigned number.
    pub has_wrapped: bool,
}

/// A number, or an offset into an array.
#[derive(Clone, Copy, Default)]
struct Value {
    word: u64,
    array: Option<usize>,
}

/// A thread's element of the buffer `words`. The first ones are the extremes of each narrow type.
pub fn word_of(thread: usize) -> u64 {
    let extremes = [0, u64::MAX, 0x8000_0080, 0x7fff_ff7f, 0x8000, 0x7fff];
    let mixed = (thread as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    extremes.get(thread).copied().unwrap_or(mixed)
}

/// `None` if a thread runs for too long, or does what PTX leaves undefined.
pub fn trace(kernel: &Kernel) -> Option<Trace> {
    let mut positions = vec![0; kernel.labels];
    for (position, (_, inst)) in kernel.insts.iter().enumerate() {
        if let Inst::Label(label) = inst {
            positions[*label] = position;
        }
    }
    let mut trace = Trace::default();
    for thread in 0..kernel.threads() {
        run_thread(kernel, &positions, thread, &mut trace)?;
    }
    Some(trace)
}

fn run_thread(kernel: &Kernel, labels: &[usize], thread: usize, trace: &mut Trace) -> Option<()> {
    // A checked kernel reads a register that nothing has written as 0.
    let mut registers = vec![Value::default(); kernel.registers.len()];
    let mut count = 0;
    let mut next = 0;
    for _ in 0..MOST_STEPS {
        let Some((guard, inst)) = kernel.insts.get(next) else {
            trace.counts.push(count);
            return Some(());
        };
        next += 1;
        if guard.is_some_and(|Guard(on, wanted)| (registers[on.index].word & 1 == 1) != wanted) {
            continue;
        }
        match inst {
            Inst::Read(to, input) => registers[to.index] = read(kernel, thread, *input),
            Inst::Compute(op, ty, to, operands) => {
                let mut sources = [Value::default(); 3];
                for (source, operand) in sources.iter_mut().zip(operands) {
                    match *operand {
                        Operand::Reg(register) => *source = registers[register.index],
                        Operand::Constant(constant) => source.word = constant as u64,
                        Operand::Bias => {}
                    }
                }
                let result = compute(*op, *ty, sources)?;
                let flips_sign = (result.word ^ sources[0].word) >> (to.bits - 1) & 1 == 1;
                trace.has_wrapped |= flips_sign && kernel.loop_registers.contains(&to.index);
                registers[to.index] = result;
            }
            Inst::Access(access) => {
                let touch = touch(kernel, thread, access, &registers)?;
                if touch.bytes > 0 {
                    trace.touches.push(touch);
                }
            }
            Inst::Count(more) => count += more,
            Inst::CloseProduct => count += 2 * thread as u32 + 1,
            Inst::OpenProduct | Inst::Label(_) => {}
            Inst::Branch(label) => next = labels[*label],
        }
    }
    None
}

fn read(kernel: &Kernel, thread: usize, input: Input) -> Value {
    let [width, height, _] = kernel.block;
    let in_block = thread as u32 % kernel.threads_per_block();
    let index = [in_block % width, in_block / width % height, in_block / width / height];
    let word = match input {
        Input::Thread(axis) => index[axis].into(),
        Input::Threads(axis) => kernel.block[axis].into(),
        Input::Block => (thread as u32 / kernel.threads_per_block()).into(),
        Input::Lane => (in_block % 32).into(),
        Input::Parameter => kernel.number,
        Input::Loaded(ty) => ty.read(word_of(thread)) as u64,
        Input::UnwrittenLocal => 0,
        Input::Array(array) => return Value { word: 0, array: Some(array) },
    };
    Value { word, array: None }
}

fn touch(kernel: &Kernel, thread: usize, access: &Access, registers: &[Value]) -> Option<Touch> {
    let pointer = registers[access.pointer.index];
    // An address in shared memory has 32 bits, however wide its register is.
    let address_bits = if kernel.memory.is_shared() { 32 } else { access.pointer.bits };
    let address = pointer.word.wrapping_add_signed(access.offset);
    let offset = Type::signed(address_bits).read(address) as i64;
    let bytes = match access.action {
        Action::Copy(size) => (registers[size.index].word as u32).into(),
        _ => access.bytes,
    };
    let writes = matches!(access.action, Action::Store | Action::Reduce);
    let array = pointer.array?;
    let touch = Touch { thread, array, offset, address_bits, bytes, align: access.bytes, writes };
    (bytes <= access.bytes).then_some(touch)
}

/// Only as many low bits of the result have a meaning as its register has.
fn compute(op: Op, ty: Type, sources: [Value; 3]) -> Option<Value> {
    let [first, second, third] = sources;
    let a = ty.read(first.word);
    let b = ty.read(second.word);
    let count = (second.word as u32).min(ty.bits);
    let number = match op {
        Op::Select => return Some(if third.word & 1 == 1 { first } else { second }),
        Op::Move | Op::Convert | Op::ToGeneric | Op::FromGeneric => a,
        Op::Add => a + b,
        Op::Subtract => a - b,
        Op::Negate => -a,
        Op::Not => !a,
        Op::Multiply | Op::MultiplyWide => a.wrapping_mul(b).wrapping_add(third.word.into()),
        Op::MultiplyHigh => a.wrapping_mul(b) >> ty.bits,
        Op::Divide | Op::Remainder => {
            let quotient = a.checked_div(b)?;
            if ty.read(quotient as u64) != quotient {
                return None;
            }
            if op == Op::Divide { quotient } else { a % b }
        }
        Op::Minimum => a.min(b),
        Op::Maximum => a.max(b),
        Op::ShiftLeft => a << count,
        Op::ShiftRight => a >> count,
        Op::BitField => (a >> count) & ((1 << third.word) - 1),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Compare(comparison) => holds(comparison, a, b).into(),
    };
    Some(Value { word: number as u64, array: first.array.or(second.array).or(third.array) })
}

fn holds(comparison: Comparison, a: i128, b: i128) -> bool {
    match comparison {
        Comparison::Eq => a == b,
        Comparison::Ne => a != b,
        Comparison::Lt => a < b,
        Comparison::Le => a <= b,
        Comparison::Gt => a > b,
        Comparison::Ge => a >= b,
    }
}
