//! What the simulator does not run: machine code, textures, Hopper's features and other processes.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod capture;
mod declared;
mod hopper;
mod images;
mod large;
mod limits;
mod nested;
mod processes;
mod textures;
