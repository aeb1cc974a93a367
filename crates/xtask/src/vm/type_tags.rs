//! Gives a kernel that GCC built the BTF type tags of one that Clang built. Debian ships none.
//!
//! Clang records `__rcu` as a tag between a pointer and its target, and the verifier then wants a
//! test for null before each load through that pointer. The BTF is changed in place, so each tag
//! and its pointer overwrite two typedefs of the same size that nothing refers to.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, bail};
use object::{Object, ObjectSection};

use crate::shell::{self, Run};

/// The members that the kernel declares `__rcu`, in the structs that the probe reads.
pub const TAGGED: &[(&str, &[&str])] = &[
    ("task_struct", &["cred", "real_cred", "parent", "real_parent", "cgroups", "sighand"]),
    ("files_struct", &["fdt"]),
    ("kernfs_node", &["__parent", "name"]),
];

/// The signatures of BPF helpers have typedefs with this prefix, which nothing uses.
const SPARE: &[u8] = b"btf_bpf_";

const POINTER: u32 = 2;
const STRUCT: u32 = 4;
const TYPEDEF: u32 = 8;
const TYPE_TAG: u32 = 18;

/// Writes the kernel in the bzImage `image` to `tagged`, as an ELF file that QEMU boots as it is.
pub fn add(image: &Path, tagged: &Path) -> Result<()> {
    let image = fs::read(image)?;
    // From the x86 boot protocol: `setup_sects`, `payload_offset` and `payload_length`.
    let start = (usize::from(image[0x1f1]) + 1) * 512 + word(&image, 0x248) as usize;
    // The payload ends with its uncompressed size.
    fs::write(tagged, &image[start..][..word(&image, 0x24c) as usize - 4])?;
    let packed = File::open(tagged)?;
    fs::remove_file(tagged)?;
    shell::command("zstd").args(["-d", "-q", "-o"]).arg(tagged).stdin(packed).run()?;

    let mut kernel = fs::read(tagged)?;
    let section = object::File::parse(&*kernel)?.section_by_name(".BTF").map(|it| it.file_range());
    let (start, size) = section.flatten().context("the kernel has no BTF")?;
    Btf::new(&mut kernel[start as usize..][..size as usize])?.tag()?;
    Ok(fs::write(tagged, kernel)?)
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(bytes[at..at + 4].try_into().expect("four bytes"))
}

/// A record is three words (name, kind and count, size or type), and then its members.
struct Btf<'a> {
    bytes: &'a mut [u8],
    /// Where each type's record is, by its id. Id 0 is `void`, which has none.
    records: Vec<usize>,
    strings: usize,
}

impl<'a> Btf<'a> {
    fn new(bytes: &'a mut [u8]) -> Result<Self> {
        let [header, types, types_size, strings] =
            [4, 8, 12, 16].map(|at| word(bytes, at) as usize);
        let (mut at, mut records) = (header + types, vec![0]);
        while at < header + types + types_size {
            records.push(at);
            let info = word(bytes, at + 4);
            let count = info as usize & 0xffff;
            at += 12
                + match info >> 24 & 0x1f {
                    2 | 7..=12 | 16 | 18 => 0,
                    1 | 14 | 17 => 4,
                    3 => 12,
                    6 | 13 => 8 * count,
                    4 | 5 | 15 | 19 => 12 * count,
                    kind => bail!("the kernel's BTF has the unknown kind {kind}"),
                };
        }
        Ok(Self { bytes, records, strings: header + strings })
    }

    /// The name of the record or member at `at`.
    fn name(&self, at: usize) -> &[u8] {
        let text = &self.bytes[self.strings + word(self.bytes, at) as usize..];
        text.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// The ids and places of the records of one kind.
    fn of_kind(&self, kind: u32) -> impl Iterator<Item = (u32, usize)> {
        let all = (0..).zip(self.records.iter().copied()).skip(1);
        all.filter(move |(_, at)| word(self.bytes, at + 4) >> 24 & 0x1f == kind)
    }

    fn member(&self, parent: &str, name: &str) -> Result<usize> {
        let parents = self.of_kind(STRUCT).filter(|(_, at)| self.name(*at) == parent.as_bytes());
        let mut members = parents.flat_map(|(_, at)| {
            (1..=word(self.bytes, at + 4) as usize & 0xffff).map(move |nth| at + 12 * nth)
        });
        let found = members.find(|at| self.name(*at) == name.as_bytes());
        found.with_context(|| format!("the kernel has no {parent}.{name}"))
    }

    fn write(&mut self, at: usize, words: &[u32]) {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.bytes[at..][..bytes.len()].copy_from_slice(&bytes);
    }

    fn tag(&mut self) -> Result<()> {
        let mut spare: Vec<_> =
            self.of_kind(TYPEDEF).filter(|(_, at)| self.name(*at).starts_with(SPARE)).collect();
        let mut take = || spare.pop().context("the kernel has too few spare typedefs");
        let rcu = word(self.bytes, self.member("task_struct", "rcu")?);
        for (parent, names) in TAGGED {
            for name in *names {
                let member = self.member(parent, name)?;
                let target =
                    word(self.bytes, self.records[word(self.bytes, member + 4) as usize] + 8);
                let ((tag, tag_at), (pointer, pointer_at)) = (take()?, take()?);
                self.write(tag_at, &[rcu, TYPE_TAG << 24, target]);
                self.write(pointer_at, &[0, POINTER << 24, tag]);
                self.write(member + 4, &[pointer]);
            }
        }
        Ok(())
    }
}
