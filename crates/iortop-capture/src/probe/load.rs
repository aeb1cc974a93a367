//! From the embedded object to attached programs.

use std::collections::HashSet;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use aya::maps::{Map, MapData, RingBuf};
use bytemuck::Zeroable;
use iortop_abi::{ABSENT, Config, DEVICE_USERS, Need};
use iortop_profile::Bytes;
use iortop_profile::error::Failure;
use tracing::info;

use super::bpf;
use super::config::{allow_casts, describe_capture, describe_kernel};
use super::hash_keys::HashKeys;
use super::hints::Hints;
use super::hooks::{BYSTANDER, Hooks};
use super::install::{Installed, has_loaded, load_all, require_partner};
use super::kernel_btf::KernelBtf;
use super::object::{CONTROL, Object};
use super::placeholders::CAST;
use super::programs::{PROGRAMS, Program, TASK_ITER};
use super::{Gauges, Probe, Rings, Sizes};
use crate::machine::btf::KernelTypes;
use crate::machine::preflight::{self, KERNEL_BTF};
use crate::machine::priority;
use crate::options::Options;
use crate::scope::ResolvedScope;
use crate::table::{Architecture, Kinds};

/// The probe in the kernel, not yet attached.
pub(crate) struct Loaded {
    object: Object,
    may_skip: bool,
    waits_only: bool,
    pub architecture: &'static Architecture,
    pub sizes: Sizes,
    pub kinds: Kinds,
    /// Whether the kernel counts what each task fetches from storage.
    pub counts_disk_reads: bool,
    /// Whether the types of btrfs were there to be read.
    pub knows_btrfs: bool,
    pub counts_cpu: bool,
    pub gauges: Gauges,
    pub programs: Vec<Installed>,
    /// What iortop cannot see, with the member that this kernel lacks for it.
    pub blind_spots: Vec<(&'static str, &'static str)>,
}

fn failure(why: impl std::fmt::Display) -> Failure {
    Failure::new(format!("cannot load the probe: {why}"), "iortop doctor")
}

/// The kernel has refused what no capture can do without.
fn refusal(why: impl std::fmt::Display) -> Failure {
    let btf = KernelBtf::read().ok();
    let types = btf.as_deref().and_then(KernelTypes::parse);
    let has = |name: &str| types.as_ref().is_none_or(|types| types.has_name(name));
    let obstacle = preflight::Machine::observe().obstacle(has);
    obstacle.map_or_else(|| failure(why), |obstacle| obstacle.context("cannot load the probe"))
}

/// Loads every program, and attaches none.
pub(crate) fn survey() -> Result<Loaded, Failure> {
    let options = Options { stacks: true, ..Options::default() };
    Loaded::with(&options, &ResolvedScope::new(&options.scope)?, |_| true)
}

impl Loaded {
    pub fn new(options: &Options, scope: &ResolvedScope) -> Result<Self, Failure> {
        Self::with(options, scope, |program| program.is_wanted(options))
    }

    fn with(
        options: &Options,
        scope: &ResolvedScope,
        is_wanted: impl Fn(&Program) -> bool,
    ) -> Result<Self, Failure> {
        let began = Instant::now();
        let architecture = Architecture::native().ok_or_else(|| {
            Failure::new(
                "iortop traces only on x86-64 and arm64",
                "iortop --replay FILE, which works anywhere",
            )
        })?;
        let cpus = aya::util::nr_cpus().map_err(|(_, error)| failure(error))?;
        let online = aya::util::online_cpus().map_or(cpus, |online| online.len());
        let sizes = Sizes::new(options.memory, options.stacks, cpus as u32, online as u32);
        info!(cpus, rings = sizes.rings, calls_in_each = sizes.ring_slots, notes = %Bytes(sizes.note_bytes.into()), totals = sizes.totals, requests = sizes.requests, "sized the rings and tables");

        std::thread::scope(|threads| {
            let roots = scope.roots.len();
            let object = threads.spawn(move || Object::open(&sizes, roots));
            let bytes =
                KernelBtf::read().map_err(|error| failure(format!("{KERNEL_BTF}: {error}")))?;
            let types = KernelTypes::parse(&bytes);
            let types = types.ok_or_else(|| failure("the kernel's BTF cannot be read"))?;
            let cast = types.function(CAST);

            let mut config = Box::new(Config::zeroed());
            let missing = describe_kernel(&mut config, architecture, &types)?;
            if cast.is_some() {
                allow_casts(&mut config, architecture, &types);
            }
            describe_capture(&mut config, options, &sizes)?;
            scope.configure(&mut config)?;
            let hooks = Hooks::new(&types, architecture)?;
            let may_skip = hooks.may_skip();
            config.may_skip = may_skip.into();
            let kinds = Kinds::install(&mut config, architecture, &types);
            let wanted = PROGRAMS.iter().filter(|program| is_wanted(program));
            let plan = |program| Installed::plan(program, &hooks, &missing, &types);
            let mut programs: Vec<_> = wanted.map(plan).collect();

            let object = object.join().map_err(|_| failure("its object cannot be read"))?;
            let mut object = object.map_err(refusal)?;
            // Filling a map makes the kernel skip the perf hooks of any other tracer on this CPU,
            // for as long as the thread that does it stays preempted.
            let unpreempted = may_skip.then(priority::Unpreempted::begin);
            object.configure(&config).map_err(refusal)?;
            fill_scope(&object, scope).map_err(failure)?;
            drop(unpreempted);

            let forms: HashSet<_> = programs.iter().flat_map(Installed::forms).collect();
            let is_needed = |form: &str| forms.contains(form) || form == BYSTANDER;
            object.link(&config, cast, is_needed).map_err(failure)?;
            load_all(&mut programs, &object);
            info!(took = ?began.elapsed(), "loaded the probe");
            let blind_spot = |&(need, member)| match need {
                Need::Detail(what) => Some((what, member)),
                _ => None,
            };
            let mut blind_spots: Vec<_> = missing.iter().filter_map(blind_spot).collect();
            blind_spots.dedup_by_key(|(what, _)| *what);
            Ok(Self {
                counts_disk_reads: config.layout.task_disk_read != ABSENT,
                counts_cpu: config.layout.task_runtime != ABSENT
                    && has_loaded(&programs, TASK_ITER),
                knows_btrfs: config.layout.btrfs_bio != ABSENT,
                gauges: Gauges::of(&config.layout),
                object,
                may_skip,
                waits_only: options.waits_only,
                architecture,
                sizes,
                kinds,
                programs,
                blind_spots,
            })
        })
    }

    pub fn has(&self, program: &str) -> bool {
        has_loaded(&self.programs, program)
    }

    /// Fails unless the programs that every capture needs are there.
    pub fn check(&self) -> Result<(), Failure> {
        let is_required =
            |it: &Program| it.is_required() || self.waits_only && it.is_required_for_waits();
        let mut required = self.programs.iter().filter(|it| is_required(it.program));
        required.try_for_each(|Installed { program, outcome, .. }| {
            outcome.as_ref().map(drop).map_err(|why| refusal(format!("{}: {why}", program.name)))
        })
    }

    /// Attaches what has loaded. An optional program that fails here gets the reason as its outcome.
    pub fn attach(&mut self) -> Result<(), Failure> {
        self.check()?;
        for index in 0..self.programs.len() {
            require_partner(&mut self.programs, index);
            self.programs[index].attach(&self.object);
            self.programs[index].log();
        }
        self.check()
    }

    /// Returns once the probe counts. `start` is when the first second began, on its clock.
    /// It passes over the cgroups that are `outside`.
    pub fn into_probe(self, start: u64, outside: Vec<u64>) -> Result<Probe, Failure> {
        let Self { object, sizes, programs, may_skip, waits_only, .. } = self;
        let fd = |name| object.map(name).map_err(failure);
        let notes = MapData::from_fd(fd("NOTES")?).map_err(failure)?;
        let notes = RingBuf::try_from(Map::RingBuf(notes)).map_err(failure)?;
        let shared = [fd(CONTROL)?, fd("CURSORS")?, fd("SLOTS")?];
        let rings = Rings::map(shared.each_ref().map(AsFd::as_fd), &sizes).map_err(failure)?;
        let hints = Hints::map(fd("HINTS")?.as_fd()).map_err(failure)?;
        hints.leave_out_cgroups(outside);
        // SAFETY: the probe declares these maps with these same keys.
        let (totals, requests, device_users) = unsafe {
            (
                HashKeys::new(fd("TOTALS")?, sizes.totals),
                HashKeys::new(fd("REQUESTS")?, sizes.requests),
                HashKeys::new(fd("DEVICE_USES")?, DEVICE_USERS),
            )
        };

        rings.begin(start);
        let probe =
            Probe { programs, may_skip, rings, hints, notes, requests, totals, device_users };
        // The probe learns which namespace is iortop's from any syscall that iortop makes, or else
        // from meeting it among the tasks.
        if waits_only {
            probe.sample_tasks();
        }
        let deadline = Instant::now() + Duration::from_secs(2);
        while !probe.rings.is_ready() {
            if Instant::now() > deadline {
                return Err(failure("it is attached, but does not see iortop's own calls"));
            }
            std::thread::yield_now();
        }
        Ok(probe)
    }
}

fn fill_scope(object: &Object, scope: &ResolvedScope) -> std::io::Result<()> {
    let roots = object.map("ROOTS")?;
    // SAFETY: the probe declares it as a map from a `u32` to a verdict.
    scope
        .roots
        .iter()
        .try_for_each(|(key, verdict)| unsafe { bpf::insert(&roots, *key, &[verdict.0]) })
}
