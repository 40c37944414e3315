//! The rules, on plain data.
