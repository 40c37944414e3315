//! Tests of the rules, which need no driver.

mod interleavings;
mod rules;
