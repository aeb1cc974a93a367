//! What goes into a segment beside its calls: the load of devices, their users, cgroups' limits, and space.

use std::sync::Arc;

use iortop_abi::{self as abi, DeviceUse};
use iortop_profile::model::{DeviceUser, Resources};
use iortop_profile::{Actor, Bytes, Name, Nanos, Pid, build};

use super::decode::until_zero;
use crate::machine::disks::{DeviceNumber, Disks};
use crate::machine::host;
use crate::machine::limits::LimitWatcher;
use crate::machine::space::SpaceWatcher;
use crate::scope::PathScope;

/// Stands for the processes that iortop's PID namespace does not show.
const OUTSIDE: &str = "[outside]";
/// How the names of workers begin, also those of another iortop such as the daemon. Each write has a new
/// one, so they are listed without a pid.
const WORKER: &[u8] = b"iortop-";

pub(super) struct ResourceSampler {
    disks: Disks,
    limits: LimitWatcher,
    pub space: SpaceWatcher,
    /// When the counters of the devices were last read.
    read_at: Option<u64>,
    /// What they have given for the next segment.
    pending: Resources,
}

impl ResourceSampler {
    pub fn new(path: Option<&PathScope>) -> Self {
        let limits = LimitWatcher::of_this_machine();
        // Nothing tells whether a name in `/proc` is that of a container's file.
        let can_find_held = host::has_own_proc() && path.is_none_or(|it| it.container.is_none());
        let directory = path.map(|path| path.real.clone()).unwrap_or_default();
        let space = SpaceWatcher::new(can_find_held.then_some(directory));
        Self {
            disks: Disks::default(),
            space,
            limits,
            read_at: None,
            pending: Resources::default(),
        }
    }

    /// Reads the counters at `now`. The first reading is only the baseline.
    pub fn sample_devices(&mut self, uses: &[(abi::DeviceUser, DeviceUse)], now: u64) {
        let Some(devices) = self.disks.sample() else { return };
        let Some(before) = self.read_at.replace(now) else { return };
        let is_below = |name: &Name| devices.values().any(|device| device.below.contains(name));
        let user = |(key, used): &(abi::DeviceUser, DeviceUse)| {
            let number = DeviceNumber(key.device);
            // Its requests may not have completed yet, and so not be in the counters.
            let device = devices.get(&number).map_or_else(|| number.name(), |it| it.name.clone());
            let (comm, is_kernel) =
                (until_zero(bytemuck::bytes_of(&used.comm)), used.is_kernel != 0);
            let has_pid = used.pid != 0 && !is_kernel && !comm.starts_with(WORKER);
            // What the kernel's threads send to a lower device was counted at the upper one.
            (!is_kernel || !is_below(&device)).then(|| {
                build!(DeviceUser {
                    comm: match used.pid {
                        _ if is_kernel =>
                            comm.split(|&byte| byte == b'/').next().unwrap_or(comm).into(),
                        0 => OUTSIDE.into(),
                        _ => comm.into(),
                    },
                    pid: has_pid.then_some(Pid(used.pid)),
                    requests: used.requests,
                    read: Bytes(used.read),
                    write: Bytes(used.write),
                    dirtied: Bytes(used.dirtied),
                    no_file: Bytes(used.no_file),
                    device,
                    is_kernel,
                })
            })
        };
        let (elapsed, users) =
            (Nanos(now.saturating_sub(before)), uses.iter().filter_map(user).collect());
        let mut devices = Vec::from_iter(devices.into_values());
        devices.sort_by(|a, b| a.name.cmp(&b.name));
        self.pending = build!(Resources { elapsed, devices, users });
    }

    /// Those of the segment that is being sealed, which has these `callers`.
    pub fn take(&mut self, callers: &[Arc<Actor>]) -> Resources {
        let pending = std::mem::take(&mut self.pending);
        let is_sampled = pending.elapsed > Nanos(0);
        let limits = if is_sampled { self.limits.sample(callers) } else { Vec::new() };
        build!(Resources { limits, space: self.space.take(), ..pending })
    }
}
