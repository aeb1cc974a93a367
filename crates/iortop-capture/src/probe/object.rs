//! The embedded object: its maps in the kernel, and its programs ready to be verified.

use std::collections::HashMap;
use std::error::Error;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::thread::Builder;

use aya_obj::btf::BtfFeatures;
use aya_obj::generated::BPF_F_MMAPABLE;
use aya_obj::{EbpfSectionKind, Map};
use iortop_abi::Config;

use super::bpf::{self, Kind};
use super::{Sizes, code, placeholders, shrink};

/// Its parser wants it aligned.
static BYTES: &[u8] = aya::include_bytes_aligned!("../../probe.bpf.o");
/// The verifier's log of the longest program fits.
const LOG_BYTES: usize = 16 << 20;

/// The section that has the control block.
pub(super) const CONTROL: &str = ".bss.control";

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

pub(super) struct Object {
    parsed: aya_obj::Object,
    types: OwnedFd,
    maps: HashMap<String, OwnedFd>,
}

impl Object {
    /// Makes the maps. It needs nothing of the kernel's types, and so can run while those are read.
    pub fn open(sizes: &Sizes, roots: usize) -> Outcome<Self> {
        let mut parsed = aya_obj::Object::parse(BYTES)?;
        // Linux 6.1 knows every kind of type.
        let features = BtfFeatures::new(true, true, true, true, true, true, true, true);
        let types = parsed.fixup_and_sanitize_btf(&features)?.ok_or("it has no types")?;
        let types = bpf::load_types(&types.to_bytes())?;
        let mut declared = std::mem::take(&mut parsed.maps);
        for (name, map) in &mut declared {
            map.set_max_entries(entries(name, sizes, roots).unwrap_or(map.max_entries()));
        }
        // The kernel clears some 40 MB for them.
        let maps: HashMap<_, _> = std::thread::scope(|threads| {
            let create = |name: &String, map: &Map| {
                let flags = if name == CONTROL { BPF_F_MMAPABLE } else { map.map_flags() };
                let made = bpf::create_map(name, map, flags, &types);
                Ok((name.clone(), made.map_err(|why| format!("the map {name}: {why}"))?))
            };
            let spawn =
                |(name, map)| Builder::new().spawn_scoped(threads, move || create(name, map));
            let spawned: Vec<_> = declared.iter().map(spawn).collect::<io::Result<_>>()?;
            spawned
                .into_iter()
                .map(|it| it.join().map_err(|_| "a thread has failed")?)
                .collect::<Outcome<_>>()
        })?;
        let all = declared.iter().map(|(name, map)| (name.as_str(), maps[name].as_raw_fd(), map));
        parsed.relocate_maps(all, &parsed.functions.keys().map(|key| key.0).collect())?;
        parsed.maps = declared;
        Ok(Self { parsed, types, maps })
    }

    /// Writes the settings where the programs read them as memory. Other global data starts as zeros.
    pub fn configure(&mut self, config: &Config) -> Outcome<()> {
        self.parsed.patch_map_data([("CONFIG", (bytemuck::bytes_of(config), true))].into())?;
        for (name, map) in &self.parsed.maps {
            if map.section_kind() == EbpfSectionKind::Rodata {
                // SAFETY: a section is an array of one value, which is its data.
                unsafe { bpf::insert(&self.maps[name], 0, map.data()) }?;
                bpf::freeze(&self.maps[name])?;
            }
        }
        Ok(())
    }

    /// Writes the settings into the programs that are wanted, and gives each the functions that it calls.
    /// `cast` is the id of [`placeholders::CAST`].
    pub fn link(
        &mut self,
        config: &Config,
        cast: Option<u32>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Outcome<()> {
        let aya_obj::Object { programs, functions, .. } = &mut self.parsed;
        for (_, unwanted) in programs.extract_if(|name, _| !is_wanted(name)) {
            functions.remove(&unwanted.function_key());
        }
        for function in functions.values_mut() {
            placeholders::fill_in(&mut function.instructions, config, cast);
            code::blank_needless(&mut function.instructions);
        }
        let sections = functions.keys().map(|key| key.0).collect();
        Ok(self.parsed.relocate_calls(&sections)?)
    }

    pub fn map(&self, name: &str) -> io::Result<OwnedFd> {
        self.maps.get(name).ok_or(io::Error::other(format!("it has no map {name}")))?.try_clone()
    }

    /// Has the kernel verify a program. The error has the line of the verifier's log that gives its reason.
    pub fn load(&self, name: &str, kind: Kind) -> Result<OwnedFd, String> {
        let program = self.parsed.programs.get(name).ok_or("the probe has no such program")?;
        let linked = &self.parsed.functions[&program.function_key()];
        let code = shrink::without_blanks(&linked.instructions, &linked.func_info.func_info);
        let load = |log: &mut [u8]| {
            bpf::load_program(name, &code, kind, (&self.types, &program.license), log)
        };
        // A log makes the verifier slower. The second try also serves if a signal has ended the first.
        load(&mut []).or_else(|error| {
            let mut log = vec![0; LOG_BYTES];
            load(&mut log).map_err(|_| explain(&error, &log))
        })
    }
}

/// The size of a map that the probe leaves open.
fn entries(map: &str, sizes: &Sizes, roots: usize) -> Option<u32> {
    Some(match map {
        "CURSORS" => sizes.rings,
        "SLOTS" => sizes.rings * sizes.ring_slots,
        "NOTES" => sizes.note_bytes,
        "TOTALS" => sizes.totals,
        "REQUESTS" => sizes.requests,
        "OWNERS" => sizes.owners,
        "ROOTS" => roots.max(1) as u32,
        "STACK_SCRATCH" => sizes.stack_copies,
        _ => return None,
    })
}

fn explain(error: &io::Error, log: &[u8]) -> String {
    let log = std::ffi::CStr::from_bytes_until_nul(log).unwrap_or_default().to_string_lossy();
    if std::env::var_os("IORTOP_VERIFIER_LOG").is_some() {
        eprintln!("{log}");
    }
    let is_tally = |line: &&str| {
        ["processed ", "verification time", "stack depth", "subprog "]
            .iter()
            .any(|start| line.starts_with(start))
    };
    match log.lines().rfind(|line| !line.is_empty() && !is_tally(line)) {
        Some(reason) => format!("{error}: {reason}"),
        None => error.to_string(),
    }
}
