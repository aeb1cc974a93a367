//! A report's mounts and its deleted files that are still open, as text and as JSON.

use iortop_profile::Name;
use iortop_profile::model::HeldFile;
use iortop_profile::query::MountRow;
use iortop_profile::words::known;
use serde::Serialize;

use crate::json::text;
use crate::text::Grid;

/// A host is named only where there are several.
fn host_cells<'a>(hosts: impl Iterator<Item = &'a Option<Name>> + Clone) -> Vec<String> {
    let differ = hosts.clone().zip(hosts.clone().skip(1)).any(|(a, b)| a != b);
    hosts.map(|host| known(host.as_ref().filter(|_| differ))).collect()
}

pub fn mounts(rows: &[MountRow]) -> Grid {
    let mut grid = Grid::new(MountRow::HEADINGS, ["HOST", "MOUNT"]);
    for (row, host) in rows.iter().zip(host_cells(rows.iter().map(|row| &row.host))) {
        grid.row(None, row.cells().into_iter().chain([host, row.space.point.to_string()]));
    }
    grid
}

pub fn held(rows: &[(Option<Name>, HeldFile)]) -> Grid {
    let mut grid = Grid::new(["SPACE", "GROWTH"], ["HOST", "HELD BY", "PATH"]);
    for ((_, file), host) in rows.iter().zip(host_cells(rows.iter().map(|row| &row.0))) {
        let (space, growth) = (file.space.to_string(), file.growth.to_string());
        grid.row(None, [space, growth, host, file.held_by(), file.path.to_string()]);
    }
    grid
}

/// `growth_bytes` is that of the calls, as in any row. The mount's own has `mount_` before its name.
#[derive(Serialize)]
pub struct MountObject {
    mount: String,
    device: String,
    host: Option<String>,
    growth_bytes: Option<i64>,
    size_bytes: u64,
    free_bytes: u64,
    mount_growth_bytes: Option<i64>,
    /// The time that it covers.
    mount_duration_ns: u64,
    full_in_ns: Option<u64>,
}

impl MountObject {
    pub fn of(MountRow { host, space, growth, .. }: &MountRow) -> Self {
        Self {
            mount: space.point.to_string(),
            device: space.device.to_string(),
            host: text(host.as_ref()),
            growth_bytes: growth.map(|growth| growth.0),
            size_bytes: space.size.0,
            free_bytes: space.free.0,
            mount_growth_bytes: (space.time.0 > 0).then_some(space.growth.0),
            mount_duration_ns: space.time.0,
            full_in_ns: space.time_left().map(|left| left.0),
        }
    }
}

#[derive(Serialize)]
pub struct HeldObject {
    path: String,
    mount: Option<String>,
    host: Option<String>,
    space_bytes: u64,
    growth_bytes: i64,
    holders: Vec<HolderObject>,
    closed: bool,
}

#[derive(Serialize)]
struct HolderObject {
    pid: u32,
    comm: String,
}

impl HeldObject {
    pub fn of((host, file): &(Option<Name>, HeldFile)) -> Self {
        let holders = file.holders.iter();
        Self {
            path: file.path.to_string(),
            mount: text(Some(&file.mount).filter(|mount| !mount.is_empty())),
            host: text(host.as_ref()),
            space_bytes: file.space.0,
            growth_bytes: file.growth.0,
            closed: file.is_closed,
            holders: holders
                .map(|(pid, comm)| HolderObject { pid: pid.0, comm: comm.to_string() })
                .collect(),
        }
    }
}
