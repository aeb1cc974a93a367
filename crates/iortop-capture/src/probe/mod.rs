//! Loading the probe into the kernel, and reading what it gives.

mod btf;
mod link;
mod load;
mod programs;
mod rings;
mod sizes;
mod table;

use std::io::Read;
use std::sync::atomic::Ordering;

use aya::Ebpf;
use aya::maps::{MapData, RingBuf};
use aya::programs::Iter;
use iortop_abi::{Request, RequestKey, Sighting, Total, TotalKey};

pub(crate) use self::btf::KernelTypes;
pub(crate) use self::load::{Loaded, survey};
pub(crate) use self::programs::{BIO_QUEUED, CENSUS, FOLIO_DIRTIED, Outcome, Program};
pub(crate) use self::rings::Rings;
pub(crate) use self::sizes::Sizes;
use self::table::Table;

/// The probe, attached for as long as this lives.
pub(crate) struct Probe {
    ebpf: Ebpf,
    pub rings: Rings,
    pub notes: RingBuf<MapData>,
    pub requests: Table<RequestKey, Request>,
    totals: Table<TotalKey, Total>,
}

impl Probe {
    /// Starts a generation, and takes the totals of those before it.
    pub fn advance(&self) -> Vec<(TotalKey, Total)> {
        let generation = self.rings.advance_generation();
        if self.rings.totals().load(Ordering::SeqCst) == 0 {
            return Vec::new();
        }
        let past = self.totals.keys().into_iter().filter(|key| key.generation != generation);
        let taken: Vec<_> = past.filter_map(|key| Some((key, self.totals.take(&key)?))).collect();
        self.rings.totals().fetch_sub(taken.len() as u64, Ordering::SeqCst);
        taken
    }

    /// Every thread in scope; `None` without the iterator.
    pub fn census(&mut self) -> Option<Vec<Sighting>> {
        let iterator = <&mut Iter>::try_from(self.ebpf.program_mut(CENSUS)?).ok()?;
        let link = iterator.attach().ok()?;
        let mut file = iterator.take_link(link).ok()?.into_file().ok()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        Some(bytes.chunks_exact(size_of::<Sighting>()).map(bytemuck::pod_read_unaligned).collect())
    }

    /// The calls lost since the start.
    pub fn lost(&self) -> u64 {
        let counting = programs::PROGRAMS.iter().filter(|program| program.counts_calls());
        self.rings.lost() + counting.filter_map(|program| program.skipped(&self.ebpf)).sum::<u64>()
    }
}

/// An error's text, followed by that of its causes.
fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
