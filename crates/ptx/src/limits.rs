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
/// The buffers and variables that a checked kernel can reach.
pub const REGIONS: usize = 1 << 10;
/// The local variables of a checked kernel together, and likewise its shared ones.
pub const LOCAL_OR_SHARED_BYTES: usize = 512 << 10;
