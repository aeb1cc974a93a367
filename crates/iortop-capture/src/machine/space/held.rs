//! Finds the deleted files that processes still have open, in `/proc/PID/fd`.

use std::ffi::CString;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use iortop_profile::model::{HeldFile, Space};
use iortop_profile::{Bytes, Growth, Name, Pid, build};
use rustix::fs::{self, AtFlags, CWD, Dir, FileType, Mode, OFlags, Statx, StatxFlags};
use rustix::time::{ClockId, clock_gettime};

use super::free::Filesystems;
use crate::machine::disks::DeviceNumber;
use crate::machine::mount_table::below;
use crate::worker::FileJobs;

/// A smaller file is not worth a line: every shell holds some.
const LEAST: Bytes = Bytes(64 << 10);
/// After a search it rests this many times as long as that ran.
const REST: u32 = 500;
/// A search that is as quick as this is made once more at the end.
const QUICK: Duration = Duration::from_millis(100);
const MOST_DESCRIPTORS: usize = 16_384;

/// A descriptor of a file that the kernel calls deleted.
struct Descriptor<'a> {
    holder: &'a (Pid, Name),
    /// Its link in `/proc`.
    link: String,
    path: Name,
}

pub(super) struct HeldFinder {
    directory: Name,
    /// When the last search ended, and the CPU time that it took.
    last: Option<(Instant, Duration)>,
    /// The space of each file that it found, by device and inode.
    spaces: HashMap<(DeviceNumber, u64), Bytes>,
    jobs: FileJobs<()>,
}

impl HeldFinder {
    pub fn new(directory: Name) -> Self {
        let jobs = FileJobs::reading("the sizes of deleted files");
        Self { directory, last: None, spaces: HashMap::default(), jobs }
    }

    pub fn is_due(&self, is_last: bool) -> bool {
        self.last
            .is_none_or(|(ended, took)| ended.elapsed() >= took * REST || is_last && took < QUICK)
    }

    /// The largest first, each with its growth since the last search. `None` if a filesystem hangs.
    pub fn find(
        &mut self,
        processes: &[(Pid, Name)],
        mounts: &Filesystems,
    ) -> Option<Vec<HeldFile>> {
        let began = cpu_time();
        let all = processes.iter().flat_map(deleted_descriptors);
        let wanted = all.filter(|it| below(&self.directory, &it.path).is_some());
        let descriptors = Vec::from_iter(wanted.take(MOST_DESCRIPTORS));
        self.last = Some((Instant::now(), cpu_time().saturating_sub(began)));
        let links = Vec::from_iter(descriptors.iter().map(|it| it.link.clone()));
        let answers = match links.is_empty() {
            true => Vec::new(),
            false => {
                self.jobs.run((), move || links.iter().map(|it| examine(it)).collect()).ok()?
            }
        };

        let mut files = HashMap::<_, HeldFile>::default();
        for (Descriptor { holder, path, .. }, answer) in descriptors.into_iter().zip(answers) {
            let Some(answer) = answer else { continue };
            let number = DeviceNumber::new(answer.stx_dev_major, answer.stx_dev_minor);
            let (key, space) =
                ((number, answer.stx_ino), Bytes(answer.stx_blocks.saturating_mul(512)));
            let file = files.entry(key).or_insert_with(|| {
                build!(HeldFile {
                    inode: answer.stx_ino,
                    mount: mounts.point_of(answer.stx_mnt_id, number).unwrap_or_default(),
                    growth: Growth::between(self.spaces.get(&key).copied().unwrap_or(space), space),
                    path,
                    space,
                })
            });
            if file.holders.len() < Space::HOLDERS && !file.holders.contains(holder) {
                file.holders.push(holder.clone());
            }
        }
        self.spaces = files.iter().map(|(key, file)| (*key, file.space)).collect();
        let mut files = Vec::from_iter(files.into_values().filter(|file| file.space >= LEAST));
        files.sort_by_key(|file| (std::cmp::Reverse(file.space), file.inode));
        files.truncate(Space::LIMIT);
        Some(files)
    }
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// Reading these links asks no filesystem, and so cannot hang.
fn deleted_descriptors(holder: &(Pid, Name)) -> Vec<Descriptor<'_>> {
    let directory = format!("/proc/{}/fd", holder.0);
    let opened = fs::open(&directory, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
    let Ok(opened) = opened else { return Vec::new() };
    let deleted = |name: CString| {
        let target = fs::readlinkat(&opened, &name, Vec::new()).ok()?;
        // A memfd never had a name, and is on no mount.
        let path = target
            .as_bytes()
            .strip_suffix(b" (deleted)")
            .filter(|it| !it.starts_with(b"/memfd:"))?;
        Some(Descriptor {
            holder,
            link: format!("{directory}/{}", name.to_str().ok()?),
            path: path.into(),
        })
    };
    let entries = Dir::read_from(&opened).into_iter().flatten().map_while(Result::ok);
    entries.filter_map(|entry| deleted(entry.file_name().into())).collect()
}

/// `None` unless it is a regular file with no name left.
fn examine(link: &str) -> Option<Statx> {
    let wanted = StatxFlags::BASIC_STATS | StatxFlags::MNT_ID;
    let answer = fs::statx(CWD, link, AtFlags::STATX_DONT_SYNC, wanted).ok()?;
    let is_regular = FileType::from_raw_mode(answer.stx_mode.into()) == FileType::RegularFile;
    (is_regular && answer.stx_nlink == 0).then_some(answer)
}
