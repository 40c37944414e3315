//! Writes a kernel as PTX.

use super::ir::*;
use super::layout::Layout;

pub const HEADER: &str = ".version 7.0
.target sm_80
.address_size 64
.extern .shared .align 16 .b8 dynamic[];
";

const PARAMETERS: &str = ".param .u64 array0, .param .u64 array1, .param .u64 table,
    .param .align 8 .b8 fields[16], .param .u64 words, .param .u64 results, .param .u64 number";

/// `%own` is the thread's position in the grid. `%seen` has each bit that any load has given.
const PROLOGUE: &str = ".reg .b32 %own, %a, %b, %sum, %seen, %ones, %v<3>, %last;
.reg .f32 %product;
.reg .b64 %word, %result, %table;
.local .align 8 .b8 blank[8];
.shared .align 16 .b8 copied[16];
mov.u32 %own, %ctaid.x;
mov.u32 %a, %ntid.z; mov.u32 %b, %tid.z; mad.lo.u32 %own, %own, %a, %b;
mov.u32 %a, %ntid.y; mov.u32 %b, %tid.y; mad.lo.u32 %own, %own, %a, %b;
mov.u32 %a, %ntid.x; mov.u32 %b, %tid.x; mad.lo.u32 %own, %own, %a, %b;
ld.param.u64 %word, [words]; mad.wide.u32 %word, %own, 8, %word;
mov.u32 %sum, 0; mov.u32 %seen, 0; mov.u32 %ones, -1;
";

const OPEN_PRODUCT: &str = "cvt.rn.f32.u32 %product, %own; mul.f32 %product, %product, 0f40000000;";
const CLOSE_PRODUCT: &str = "add.f32 %product, %product, 0f3f800000;
cvt.rzi.u32.f32 %a, %product; add.u32 %sum, %sum, %a;";

const EPILOGUE: &str = "ld.param.u64 %result, [results]; mad.wide.u32 %result, %own, 8, %result;
st.global.v2.u32 [%result], {%sum, %seen};
ret;
}
";

struct Writer<'k> {
    name: &'k str,
    kernel: &'k Kernel,
    /// Without what the pointers have been given already.
    bias: i64,
}

pub fn kernel(name: &str, kernel: &Kernel, layout: &Layout) -> String {
    let writer = Writer { name, kernel, bias: layout.bias.wrapping_sub(layout.inset) };
    let mut arrays = String::new();
    for (array, size) in layout.sizes.into_iter().enumerate() {
        arrays += &format!(".{} .align 16 .b8 {name}_{array}[{size}];\n", writer.space());
    }
    let mut text = String::new();
    if matches!(kernel.memory, Memory::Variable | Memory::Constant) {
        text += &arrays;
    }
    text += &format!(".visible .entry {name}({PARAMETERS})\n");
    let [x, y, z] = kernel.block;
    match kernel.directive {
        Directive::None => {}
        // Only the product is a limit.
        Directive::Maxntid => text += &format!(".maxntid {z}, {y}, {x}\n"),
        Directive::Reqntid => text += &format!(".reqntid {x}, {y}, {z}\n"),
    }
    text += "{\n";
    if matches!(kernel.memory, Memory::Shared | Memory::Local) {
        text += &arrays;
    }
    for &Reg { index, bits } in &kernel.registers {
        let ty = if bits == 1 { "pred".into() } else { format!("b{bits}") };
        text += &format!(".reg .{ty} %r{index}; ");
    }
    text += "\n";
    text += PROLOGUE;
    for (guard, inst) in &kernel.insts {
        text += &writer.instruction(*guard, inst);
        text += "\n";
    }
    if kernel.insts.iter().any(|(_, inst)| is_copy(inst)) {
        text += "cp.async.wait_all;\n";
    }
    text + EPILOGUE
}

fn is_copy(inst: &Inst) -> bool {
    matches!(inst, Inst::Access(Access { action: Action::Copy(_), .. }))
}

impl std::fmt::Display for Reg {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "%r{}", self.index)
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}{}", if self.is_signed { 's' } else { 'u' }, self.bits)
    }
}

impl Writer<'_> {
    fn space(&self) -> &'static str {
        match self.kernel.memory {
            Memory::Argument | Memory::Field | Memory::Table | Memory::Variable => "global",
            Memory::Constant => "const",
            Memory::Shared | Memory::Dynamic => "shared",
            Memory::Local => "local",
        }
    }

    fn instruction(&self, guard: Option<Guard>, inst: &Inst) -> String {
        let guard = match guard {
            Some(Guard(predicate, true)) => format!("@{predicate} "),
            Some(Guard(predicate, false)) => format!("@!{predicate} "),
            None => String::new(),
        };
        match inst {
            Inst::Read(to, input) => self.read(*to, *input),
            Inst::Compute(op, ty, to, sources) => {
                let mut text = format!("{guard}{} {to}", self.opcode(*op, *ty, *to, sources.len()));
                for source in sources {
                    text += &match *source {
                        Operand::Reg(register) => format!(", {register}"),
                        Operand::Constant(constant) => format!(", {constant}"),
                        Operand::Bias => {
                            format!(", {}", Type::signed(ty.bits).read(self.bias as u64))
                        }
                    };
                }
                text + ";"
            }
            Inst::Access(access) => self.access(&guard, access),
            Inst::Count(more) => format!("add.u32 %sum, %sum, {more};"),
            Inst::OpenProduct => OPEN_PRODUCT.into(),
            Inst::CloseProduct => CLOSE_PRODUCT.into(),
            Inst::Label(label) => format!("L{label}:"),
            Inst::Branch(label) => format!("{guard}bra L{label};"),
        }
    }

    fn read(&self, to: Reg, input: Input) -> String {
        let bits = to.bits;
        let axes = ["x", "y", "z"];
        match input {
            Input::Thread(axis) => format!("mov.u32 {to}, %tid.{};", axes[axis]),
            Input::Threads(axis) => format!("mov.u32 {to}, %ntid.{};", axes[axis]),
            Input::Block => format!("mov.u32 {to}, %ctaid.x;"),
            Input::Lane => format!("mov.u32 {to}, %laneid;"),
            Input::Parameter => format!("ld.param.u{bits} {to}, [number];"),
            Input::Loaded(ty) => format!("ld.global.{ty} {to}, [%word];"),
            Input::UnwrittenLocal => format!("ld.local.u{bits} {to}, [blank];"),
            Input::Array(array) => match self.kernel.memory {
                Memory::Argument => format!("ld.param.u64 {to}, [array{array}];"),
                Memory::Field => format!("ld.param.u64 {to}, [fields+{}];", 8 * array),
                Memory::Table => format!(
                    "ld.param.u64 %table, [table]; ld.global.u64 {to}, [%table+{}];",
                    8 * array
                ),
                Memory::Dynamic => format!("mov.u{bits} {to}, dynamic;"),
                _ => format!("mov.u{bits} {to}, {}_{array};", self.name),
            },
        }
    }

    fn opcode(&self, op: Op, ty: Type, to: Reg, sources: usize) -> String {
        let bits = ty.bits;
        let multiply = if sources == 3 { "mad" } else { "mul" };
        match op {
            Op::Move => format!("mov.{ty}"),
            Op::Add => format!("add.{ty}"),
            Op::Subtract => format!("sub.{ty}"),
            Op::Negate => format!("neg.{ty}"),
            Op::Not => format!("not.b{bits}"),
            Op::Multiply => format!("{multiply}.lo.{ty}"),
            Op::MultiplyWide => format!("{multiply}.wide.{ty}"),
            Op::MultiplyHigh => format!("mul.hi.{ty}"),
            Op::Divide => format!("div.{ty}"),
            Op::Remainder => format!("rem.{ty}"),
            Op::Minimum => format!("min.{ty}"),
            Op::Maximum => format!("max.{ty}"),
            Op::ShiftLeft => format!("shl.b{bits}"),
            Op::ShiftRight => format!("shr.{ty}"),
            Op::BitField => format!("bfe.{ty}"),
            Op::And => format!("and.b{bits}"),
            Op::Or => format!("or.b{bits}"),
            Op::Xor => format!("xor.b{bits}"),
            Op::Select => format!("selp.b{bits}"),
            Op::Compare(comparison) => {
                let names = ["eq", "ne", "lt", "le", "gt", "ge"];
                format!("setp.{}.{ty}", names[comparison as usize])
            }
            Op::Convert => format!("cvt.{}.{ty}", Type { bits: to.bits, ..ty }),
            Op::ToGeneric => format!("cvta.{}.u64", self.space()),
            Op::FromGeneric => format!("cvta.to.{}.u64", self.space()),
        }
    }

    fn access(&self, guard: &str, access: &Access) -> String {
        let Access { action, pointer, is_generic, offset, bytes } = *access;
        let bias = if self.kernel.has_bias_in_offsets { self.bias } else { 0 };
        let address = format!("[{pointer}+{}]", offset + bias);
        let space = if is_generic { String::new() } else { format!(".{}", self.space()) };
        let (ty, loaded, stored) = match bytes {
            1 => ("u8", "%v0", "%ones"),
            2 => ("u16", "%v0", "%ones"),
            4 => ("u32", "%v0", "%ones"),
            8 => ("v2.u32", "{%v0, %last}", "{%ones, %ones}"),
            _ => ("v4.u32", "{%v0, %v1, %v2, %last}", "{%ones, %ones, %ones, %ones}"),
        };
        let mut load = format!("{guard}ld{space}.{ty} {loaded}, {address};");
        load += &format!(" {guard}or.b32 %seen, %seen, %v0;");
        // The pass drops the unused lanes at the end of a vector load.
        if bytes > 4 {
            load += &format!(" {guard}or.b32 %seen, %seen, %last;");
        }
        match action {
            Action::Load if self.kernel.sums_loads => {
                format!("{load} {guard}add.u32 %sum, %sum, %v0;")
            }
            Action::Load => load,
            Action::Store => format!("{guard}st{space}.{ty} {address}, {stored};"),
            Action::Reduce => format!("{guard}red{space}.or.b32 {address}, %ones;"),
            Action::Copy(size) => {
                format!("{guard}cp.async.ca.shared.global [copied], {address}, {bytes}, {size};")
            }
        }
    }
}
