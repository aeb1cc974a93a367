//! Reading the attached probe's tables, and running its programs on request.

use std::fs::File;
use std::io::Read;
use std::sync::atomic::Ordering;

use aya::maps::{MapData, RingBuf};
use bytemuck::Pod;
use iortop_abi::{
    DeviceUse, DeviceUser, Request, RequestKey, TableOp, TaskSample, Total, TotalKey,
};

use super::bpf;
use super::hash_keys::HashKeys;
use super::hints::Hints;
use super::install::{Installed, code_of};
use super::programs::{TABLE_ACCESS, TASK_ITER};
use super::rings::Rings;

/// The probe, attached for as long as this lives.
pub(crate) struct Probe {
    pub(super) programs: Vec<Installed>,
    pub(super) may_skip: bool,
    pub rings: Rings,
    pub hints: Hints,
    pub notes: RingBuf<MapData>,
    pub(super) requests: HashKeys<RequestKey>,
    pub(super) totals: HashKeys<TotalKey>,
    pub(super) device_users: HashKeys<DeviceUser>,
}

type Entries<K, V> = Vec<(K, V)>;

impl Probe {
    /// Starts a generation, and takes the totals and the uses of devices of those before it.
    pub fn advance(&self) -> (Entries<TotalKey, Total>, Entries<DeviceUser, DeviceUse>) {
        let generation = self.rings.advance_generation();
        let past = self.device_users.keys().into_iter().filter(|key| key.generation != generation);
        let take = |key| {
            self.run(TableOp::TAKE_DEVICE_USE, key).map(|()| (key, self.rings.found_device_use()))
        };
        (self.take_totals(generation), past.filter_map(take).collect())
    }

    fn take_totals(&self, generation: u32) -> Vec<(TotalKey, Total)> {
        if self.rings.totals().load(Ordering::SeqCst) == 0 {
            return Vec::new();
        }
        let past = self.totals.keys().into_iter().filter(|key| key.generation != generation);
        let take =
            |key| self.run(TableOp::TAKE_TOTAL, key).map(|()| (key, self.rings.found_total()));
        let taken: Vec<_> = past.filter_map(take).collect();
        self.rings.totals().fetch_sub(taken.len() as u64, Ordering::SeqCst);
        taken
    }

    /// The asynchronous requests that are under way.
    pub fn requests(&self) -> impl Iterator<Item = (RequestKey, Request)> {
        let read =
            |key| self.run(TableOp::READ_REQUEST, key).map(|()| (key, self.rings.found_request()));
        self.requests.keys().into_iter().filter_map(read)
    }

    /// `None` if the probe has taken it first.
    pub fn take_request(&self, key: RequestKey) -> Option<Request> {
        self.run(TableOp::TAKE_REQUEST, key).map(|()| self.rings.found_request())
    }

    /// `None` if the table has no such key.
    fn run<K: Pod>(&self, operation: TableOp, key: K) -> Option<()> {
        // As many as a raw tracepoint can have.
        let mut arguments = [0; 12];
        arguments[0] = operation.0;
        let rest = bytemuck::cast_slice_mut(&mut arguments[1..]);
        rest[..size_of::<K>()].copy_from_slice(bytemuck::bytes_of(&key));
        (bpf::run(code_of(&self.programs, TABLE_ACCESS)?, &arguments).ok()? != 0).then_some(())
    }

    /// Every thread in scope; `None` if the iterator is missing, or has failed.
    pub fn sample_tasks(&self) -> Option<Vec<TaskSample>> {
        let mut file = File::from(bpf::iterate(code_of(&self.programs, TASK_ITER)?).ok()?);
        let mut bytes = Vec::new();
        // The kernel gives up after a million tasks that the iterator passes over, to be asked again.
        while let Err(error) = file.read_to_end(&mut bytes) {
            if error.kind() != std::io::ErrorKind::WouldBlock {
                return None;
            }
        }
        Some(
            bytes.chunks_exact(size_of::<TaskSample>()).map(bytemuck::pod_read_unaligned).collect(),
        )
    }

    /// The programs that the kernel has skipped, and how often since the start.
    pub fn skipped(&self) -> impl Iterator<Item = (&Installed, u64)> {
        let watched = self
            .programs
            .iter()
            .filter(|it| self.may_skip && !it.program.is_reentered() || it.program.counts_calls());
        watched.filter_map(|it| Some((it, it.skipped().filter(|runs| *runs > 0)?)))
    }
}
