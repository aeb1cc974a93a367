//! From the embedded object to attached programs.

use std::hash::{BuildHasher, RandomState};
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use aya::maps::{HashMap, Map, MapData, RingBuf};
use aya::{Btf, Ebpf, EbpfLoader, Endianness};
use bytemuck::Zeroable;
use iortop_abi::{ABSENT, Config, DEVICE_USERS, Layout, Need};
use iortop_profile::Bytes;
use iortop_profile::error::Failure;
use tracing::info;

use super::errors::with_causes;
use super::hash_keys::HashKeys;
use super::hints::Hints;
use super::hooks::Hooks;
use super::install::{Installed, has_loaded, is_withheld, load_all, require_partner};
use super::link::{CAST, link};
use super::programs::{PROGRAMS, Program, TASK_ITER};
use super::{Gauges, Probe, Rings, Sizes};
use crate::machine::btf::KernelTypes;
use crate::machine::host::{self, Standing};
use crate::machine::preflight;
use crate::machine::priority;
use crate::options::Options;
use crate::scope::ResolvedScope;
use crate::table::{Architecture, Kinds};

const KERNEL_BTF: &str = "/sys/kernel/btf/vmlinux";

/// The probe in the kernel, not yet attached.
pub(crate) struct Loaded {
    ebpf: Ebpf,
    btf: Btf,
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
    let btf = std::fs::read(KERNEL_BTF).unwrap_or_default();
    let types = KernelTypes::parse(&btf);
    let has = |name: &str| types.as_ref().is_none_or(|types| types.has_name(name));
    let obstacle = preflight::Machine::observe().obstacle(has);
    obstacle.map_or_else(|| failure(why), |obstacle| obstacle.context("cannot load the probe"))
}

fn failed(error: impl std::error::Error + 'static) -> Failure {
    failure(with_causes(&error))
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
        let cpus = aya::util::nr_cpus().map_err(|(_, error)| failed(error))?;
        let online = aya::util::online_cpus().map_or(cpus, |online| online.len());
        let sizes = Sizes::new(options.memory, options.stacks, cpus as u32, online as u32);
        info!(cpus, rings = sizes.rings, calls_in_each = sizes.ring_slots, notes = %Bytes(sizes.note_bytes.into()), totals = sizes.totals, requests = sizes.requests, "sized the rings and tables");

        // A new loader parses all of the kernel's types, for relocations that the probe does not have.
        let loader = std::thread::spawn(|| {
            let mut loader = EbpfLoader::new();
            loader.btf(None).allow_unsupported_maps();
            loader
        });
        let bytes =
            std::fs::read(KERNEL_BTF).map_err(|error| failure(format!("{KERNEL_BTF}: {error}")))?;
        let unreadable = || failure("the kernel's BTF cannot be read");
        std::thread::scope(|threads| {
            let types = KernelTypes::parse(&bytes).ok_or_else(unreadable)?;

            let mut config = Box::new(Config::zeroed());
            let missing = describe_kernel(&mut config, architecture, &types)?;
            describe_capture(&mut config, options, &sizes)?;
            scope.configure(&mut config)?;
            let hooks = Hooks::new(&types)?;
            let may_skip = hooks.may_skip();
            config.may_skip = may_skip.into();
            let kinds = Kinds::install(&mut config, architecture, &types);

            let object = link(&config, &types).map_err(failed)?;
            // Programs are loaded with a copy of their own, which is parsed while the maps are made.
            let btf = threads.spawn(|| Btf::parse(&bytes, Endianness::default()));
            let mut loader = loader.join().map_err(|_| unreadable())?;
            loader
                .override_global("CONFIG", bytemuck::bytes_of(&*config), true)
                .map_max_entries("CURSORS", sizes.rings)
                .map_max_entries("SLOTS", sizes.rings * sizes.ring_slots)
                .map_max_entries("NOTES", sizes.note_bytes)
                .map_max_entries("TOTALS", sizes.totals)
                .map_max_entries("REQUESTS", sizes.requests)
                .map_max_entries("OWNERS", sizes.owners)
                .map_max_entries("ROOTS", scope.roots.len().max(1) as u32)
                .map_max_entries("STACK_SCRATCH", if options.stacks { 2 * sizes.cpus } else { 1 });
            // Filling a map makes the kernel skip the perf hooks of any other tracer on this CPU,
            // for as long as the thread that does it stays preempted.
            let unpreempted = may_skip.then(priority::Unpreempted::begin);
            let loaded = loader.load(bytemuck::cast_slice(&object));
            let mut ebpf = loaded.map_err(|error| refusal(with_causes(&error)))?;
            fill_scope(&mut ebpf, scope)?;
            drop(unpreempted);

            let btf = btf.join().map_err(|_| unreadable())?.map_err(failed)?;
            let wanted = PROGRAMS.iter().filter(|program| is_wanted(program));
            let plan = |program| Installed::plan(program, &hooks, &missing, &types);
            let mut programs: Vec<_> = wanted.map(plan).collect();
            load_all(&mut programs, &mut ebpf, &btf);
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
                ebpf,
                btf,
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
            self.programs[index].attach(&mut self.ebpf, &self.btf);
            self.programs[index].log();
        }
        self.check()
    }

    /// Returns once the probe counts. `start` is when the first second began, on its clock.
    /// It passes over the cgroups that are `outside`.
    pub fn into_probe(self, start: u64, outside: Vec<u64>) -> Result<Probe, Failure> {
        let Self { mut ebpf, sizes, programs, may_skip, waits_only, .. } = self;
        let notes = RingBuf::try_from(take(&mut ebpf, "NOTES")?).map_err(failed)?;
        let mut fd = |name| -> Result<OwnedFd, Failure> {
            let (Map::Array(map) | Map::HashMap(map)) = take(&mut ebpf, name)? else {
                return Err(failure(format!("{name} is another kind of map")));
            };
            MapData::fd(&map).as_fd().try_clone_to_owned().map_err(failed)
        };
        let shared = [fd("CONTROL")?, fd("CURSORS")?, fd("SLOTS")?];
        let rings = Rings::map(shared.each_ref().map(AsFd::as_fd), &sizes).map_err(failed)?;
        let hints = Hints::map(fd("HINTS")?.as_fd()).map_err(failed)?;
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
        let mut probe =
            Probe { ebpf, programs, may_skip, rings, hints, notes, requests, totals, device_users };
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

fn take(ebpf: &mut Ebpf, name: &str) -> Result<Map, Failure> {
    ebpf.take_map(name).ok_or_else(|| failure(format!("it has no map {name}")))
}

/// Sets the offsets. Returns the members that this kernel lacks.
fn describe_kernel(
    config: &mut Config,
    architecture: &Architecture,
    types: &KernelTypes,
) -> Result<Vec<(Need, &'static str)>, Failure> {
    let mut missing = Vec::new();
    let modules = super::modules::of_filesystems();
    let modules = Vec::from_iter(modules.iter().filter_map(|btf| types.module(btf)));
    config.layout = Layout::from_fn(|member| {
        let found = [types].into_iter().chain(&modules).find_map(|it| it.offset(member.paths));
        found.filter(|_| !is_withheld(member.paths)).unwrap_or_else(|| {
            missing.push((member.need, member.paths));
            ABSENT
        })
    });
    let unfamiliar = |what: &str| {
        Failure::new(
            format!("this kernel differs from those that iortop knows, in {what}"),
            "a newer release of iortop",
        )
    };
    if let Some((_, member)) = missing.iter().find(|(need, _)| *need == Need::Core) {
        return Err(unfamiliar(member));
    }
    if types.function(CAST).is_some() {
        let is_like_a_slot = types.offset("kiocb.ki_filp") == Some(0);
        config.file_slot_type = types.struct_id("kiocb").filter(|_| is_like_a_slot).unwrap_or(0);
        config.dentry_type = types.struct_id("dentry").unwrap_or_default();
        config.inode_type = types.struct_id("inode").unwrap_or_default();
    }
    config.registers = architecture.registers(types).ok_or_else(|| unfamiliar("pt_regs"))?;
    Ok(missing)
}

fn describe_capture(config: &mut Config, options: &Options, sizes: &Sizes) -> Result<(), Failure> {
    let namespace = rustix::fs::stat("/proc/self/ns/pid").map_err(|error| {
        Failure::new(
            format!("cannot tell iortop's PID namespace: /proc/self/ns/pid: {error}"),
            "mount -t proc proc /proc",
        )
    })?;
    config.seed = RandomState::new().hash_one(0);
    config.own_pid = std::process::id();
    config.own_pid_namespace = namespace.st_ino as u32;
    config.has_root_of_init = (host::standing() != Standing::OnHost).into();
    config.has_cgroups_of_init = host::other_root().is_some().into();
    config.ring_mask = sizes.rings - 1;
    config.ring_slots = sizes.ring_slots;
    config.note_bytes = sizes.note_bytes;
    config.totals_capacity = sizes.totals;
    config.requests_capacity = sizes.requests;
    config.waits_only = options.waits_only.into();
    config.stacks = options.stacks.into();
    config.cmdline = (!options.no_cmdline).into();
    Ok(())
}

/// The maps must stay in `ebpf`, whose programs refer to them by fd until they are loaded.
fn fill_scope(ebpf: &mut Ebpf, scope: &ResolvedScope) -> Result<(), Failure> {
    let missing = || failure("it has no maps for the scope");
    let mut roots = HashMap::<_, u32, u8>::try_from(ebpf.map_mut("ROOTS").ok_or_else(missing)?)
        .map_err(failed)?;
    for (key, verdict) in &scope.roots {
        roots.insert(key, verdict.0, 0).map_err(failed)?;
    }
    Ok(())
}
