//! Which buffers a program's failures reach.
//!
//! The library cannot know which bodies have run, or how often. So a buffer must be damaged if a
//! failure has reached it, and may be damaged if one could have by any path.

use std::collections::BTreeSet;

use super::program::{Conditional, Kind, Launch, Launcher, Op, Slot, written_by};

/// Where an operation is.
#[derive(Clone, Copy)]
pub struct Setting {
    /// Whether the launches that can fail do.
    pub fails: bool,
    /// The flag of the innermost condition or loop around it.
    pub flag: Option<Slot>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Damage(pub BTreeSet<Slot>);

impl Damage {
    /// Applies an operation, without those inside it.
    pub fn apply(&mut self, kind: &Kind, setting: Setting) {
        let (read, written) = kind.uses();
        let has_damaged_input = read.is_some_and(|window| self.0.contains(&window.slot));
        let written = written.map(|window| window.slot);
        match kind {
            Kind::Alloc { slot, .. } | Kind::Drop { slot } => _ = self.0.remove(slot),
            Kind::Launch(Launch { launcher: Launcher::Failing, .. }) if setting.fails => {
                self.0.extend(written)
            }
            Kind::Tick { .. } if has_damaged_input => self.0.extend(setting.flag),
            Kind::If(Conditional { body, .. }) | Kind::While(Conditional { body, .. })
                if has_damaged_input =>
            {
                self.0.extend(written_by(body))
            }
            _ if has_damaged_input => self.0.extend(written),
            Kind::Fill { to, .. } | Kind::Copy { to, .. }
                if to.is_whole && setting.flag.is_none() =>
            {
                self.0.remove(&to.slot);
            }
            _ => {}
        }
    }

    /// Applies operations as if every body ran, and each loop until it damaged nothing more.
    pub fn apply_every_path(&mut self, ops: &[Op], setting: Setting) {
        for Op { kind, .. } in ops {
            self.apply(kind, setting);
            match kind {
                Kind::If(Conditional { flag, body, .. }) => {
                    self.apply_every_path(body, Setting { flag: Some(flag.slot), ..setting });
                }
                Kind::While(Conditional { flag, body, .. }) => loop {
                    let before = self.clone();
                    self.apply_every_path(body, Setting { flag: Some(flag.slot), ..setting });
                    self.apply(kind, setting);
                    if *self == before {
                        break;
                    }
                },
                _ => self.apply_every_path(kind.inner(), setting),
            }
        }
    }
}
