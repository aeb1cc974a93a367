//! The order of the fields, from the root of the graph to its leaves.

use std::error::Error;

use iortop_profile::model::{Field, Profile};

use crate::data::has_stacks;

/// Opens the menu of orders.
pub const KEY: char = 'o';

/// `comm,path,syscall`.
pub fn text(order: &[Field]) -> String {
    order.iter().map(|field| field.name()).collect::<Vec<_>>().join(",")
}

pub fn parse(text: &str) -> Result<Vec<Field>, Box<dyn Error>> {
    let names = text.split([',', ' ']).filter(|name| !name.is_empty());
    let order: Vec<Field> = names.map(str::parse).collect::<Result<_, _>>()?;
    match order.iter().enumerate().find(|(at, field)| order[..*at].contains(field)) {
        Some((_, field)) => Err(format!("{field} is there twice").into()),
        None if order.is_empty() => Err("name at least one field".into()),
        None => Ok(order),
    }
}

/// Those that the menu offers.
pub fn usual(profile: &Profile) -> Vec<Vec<Field>> {
    use Field::{
        Cause, Comm, Container, Device, Dir, Errno, Ext, Mount, Op, Path, Pid, Stack, Syscall, User,
    };
    let mut orders = vec![
        vec![Comm, Path, Syscall],
        vec![Path, Syscall, Comm],
        vec![Syscall, Comm, Path],
        vec![Dir, Syscall],
        vec![Comm, Pid, Syscall, Errno],
        vec![Mount, Op, Ext],
        vec![Container, User, Comm, Path],
    ];
    if profile.records_field(Cause) {
        orders.extend([vec![Comm, Path, Syscall, Cause], vec![Cause, Device, Comm, Path]]);
    }
    if has_stacks(profile) {
        orders.splice(1..1, [vec![Comm, Stack, Syscall], vec![Stack, Path], vec![Path, Stack]]);
    }
    orders
}
