//! Where each syscall has its file. The loader hands this table to the probe as data. What a call
//! means is in [`Meaning`].

mod abi;
mod rows;
mod sleepers;
mod spec;
#[cfg(test)]
mod tests;

use iortop_abi::{CallIndex, Config, NO_ARG, Row, SYSCALLS};
use iortop_profile::model::Meaning;
use iortop_profile::{Name, Op};

pub(crate) use self::abi::Architecture;
use crate::machine::btf::KernelTypes;

/// How a kind of call is seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Channel {
    Syscall,
    Uring,
    Aio,
    Fault,
    Writeback,
}

/// What a [`CallIndex`] stands for.
#[derive(Clone, Debug)]
pub(crate) struct Kind {
    pub name: Name,
    pub op: Op,
    pub channel: Channel,
}

/// Every kind of call that the probe reports.
#[derive(Clone, Debug)]
pub(crate) struct Kinds(Vec<Kind>);

impl Kinds {
    /// Writes the tables into `config`. Sockets' own calls are left out unless `config.all`.
    pub fn install(config: &mut Config, architecture: &Architecture, types: &KernelTypes) -> Self {
        let mut kinds = Self::new();
        let sockets = if config.all != 0 { rows::SOCKETS } else { &[] };
        for spec in rows::SYSCALLS.iter().chain(sockets) {
            let index = kinds.add(spec.name, Channel::Syscall);
            for (table, abi) in architecture.abis.iter().enumerate() {
                for number in abi.numbers(spec) {
                    config.syscalls[table * SYSCALLS + number] = Row { index, ..spec.row };
                }
            }
        }
        for (opcodes, spec) in rows::AIO {
            let index = kinds.add(spec.name, Channel::Aio);
            for (opcode, traits) in *opcodes {
                config.aio[*opcode] =
                    Row { index, traits: spec.row.traits.union(*traits), ..spec.row };
            }
        }
        for (opcodes, spec, members) in rows::URING {
            // A kernel that lacks a member lacks the operation.
            let Some(row) = place_members(spec.row, members, types) else { continue };
            let index = kinds.add(spec.name, Channel::Uring);
            for (opcode, traits) in *opcodes {
                config.uring[*opcode] = Row { index, traits: row.traits.union(*traits), ..row };
            }
        }
        sleepers::install(config);
        config.fault = kinds.add("fault", Channel::Fault);
        config.writeback = kinds.add("writeback", Channel::Writeback);
        kinds
    }

    /// Only the kind of [`CallIndex::NONE`].
    pub fn new() -> Self {
        Self(vec![Kind { name: Name::default(), op: Op::Other, channel: Channel::Writeback }])
    }

    pub fn add(&mut self, name: &str, channel: Channel) -> CallIndex {
        self.0.push(Kind { name: name.into(), op: Meaning::of(name.as_bytes()).op(), channel });
        CallIndex(self.0.len() as u16 - 1)
    }

    pub fn get(&self, index: CallIndex) -> &Kind {
        self.0.get(usize::from(index.0)).unwrap_or(&self.0[0])
    }
}

/// Turns the positions of an io_uring row, which count `members`, into offsets in the request.
fn place_members(mut row: Row, members: &[&str], types: &KernelTypes) -> Option<Row> {
    for position in [&mut row.fd, &mut row.name, &mut row.fd2, &mut row.name2, &mut row.extra] {
        if *position != NO_ARG {
            *position = types.offset(members[usize::from(*position)])?.try_into().ok()?;
        }
    }
    Some(row)
}
