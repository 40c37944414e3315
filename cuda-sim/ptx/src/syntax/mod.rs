//! The grammar of PTX below the level of statements.

mod declaration;
mod lexer;
mod operand;

pub use declaration::{Declarator, Qualifiers};
pub use lexer::{Lexer, Token};
pub use operand::{Literal, Operand};

pub type Parsed<T> = Result<T, crate::LoadError>;
