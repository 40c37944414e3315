//! Bounds on a module that is read or checked.

/// The bytes of its text.
pub const TEXT_BYTES: usize = 256 << 20;
/// Its statements and declarations together.
pub const STATEMENTS: usize = 1 << 22;
/// The depth of braces, of expressions and of an array, and the modifiers of an instruction.
pub const NESTING: usize = 64;
/// The operands of an instruction, the parameters of a function and the like.
pub const LIST_ITEMS: usize = 1 << 15;
/// The registers in one declaration.
pub const DECLARED_REGISTERS: u64 = 1 << 20;
/// The bytes of a variable.
pub const VARIABLE_BYTES: u64 = 16 << 30;
/// A variable's alignment.
pub const ALIGNMENT: u64 = 1 << 16;
/// The statements of a checked kernel, with those of each call that it makes.
pub const INLINED_STATEMENTS: usize = 1 << 18;
/// All the checked kernels of a module may have that many statements, and this many more for each
/// that the module has.
pub const INLINING_FACTOR: usize = 16;
/// The parameters of a checked kernel.
pub const CHECKED_PARAMS: usize = 255;
/// The buffers and variables of one launch, if its kernel has a pointer that cannot be traced.
pub const LOOKUP_ENTRIES: usize = 128;
/// The local variables of a checked kernel together, and likewise its shared ones.
pub const LOCAL_OR_SHARED_BYTES: u64 = 512 << 10;
/// The format of a `printf` in a checked kernel.
pub const FORMAT_BYTES: usize = 1 << 12;
