//! The form in which the table's rows are written.

use iortop_abi::{CallIndex, NO_ARG, Row, Shape, Traits};

/// A row of the table as it is written.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spec {
    /// The name in the man pages.
    pub name: &'static str,
    /// What it is called in the tables of other ABIs, where it takes the same arguments.
    pub aliases: &'static [&'static str],
    pub row: Row,
}

impl Spec {
    pub const fn new(name: &'static str, shape: Shape, fd: u8, path: u8) -> Self {
        let row = Row {
            index: CallIndex::NONE,
            traits: Traits::NONE,
            shape,
            fd,
            name: path,
            fd2: NO_ARG,
            name2: NO_ARG,
            extra: NO_ARG,
            padding: [0; 6],
        };
        Self { name, aliases: &[], row }
    }

    pub const fn also(mut self, aliases: &'static [&'static str]) -> Self {
        self.aliases = aliases;
        self
    }

    pub const fn with(mut self, traits: Traits) -> Self {
        self.row.traits = self.row.traits.union(traits);
        self
    }

    pub const fn extra(mut self, position: u8) -> Self {
        self.row.extra = position;
        self
    }

    pub const fn second(mut self, fd: u8, name: u8) -> Self {
        (self.row.fd2, self.row.name2) = (fd, name);
        self
    }
}
