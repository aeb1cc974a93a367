//! The host, which is where process 1 is. iortop may be somewhere else: in a container that shares the
//! host's PIDs, or in a unit with mounts of its own.

use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs, io};

use iortop_profile::Name;
use iortop_profile::error::Failure;
use rustix::thread::{LinkNameSpaceType, UnshareFlags};

use super::mountinfo::{self, Entry};
use crate::worker::FileJobs;

const ROOT_OF_INIT: &str = "/proc/1/root";
const MOUNTS_OF_INIT: &str = "/proc/1/mountinfo";
/// `PROC_PID_INIT_INO`, the fixed inode number of the first PID namespace.
const INITIAL_PID_NAMESPACE: u64 = 0xEFFF_FFFC;

/// How to give a container what it lacks, in the words of Docker and of Kubernetes.
pub(crate) const PRIVILEGED: [&str; 2] = ["--privileged", "privileged: true"];
pub(crate) const HOST_PIDS: [&str; 2] = ["--pid=host", "hostPID: true"];

/// Where iortop stands, seen from process 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// It has the same mounts. Its root counts as the host's, also after a `chroot`.
    OnHost,
    /// It has the same root, in a mount namespace of its own.
    OwnMounts,
    /// It has another root, and can get at the host's files.
    Container,
    /// It has another root, and lacks the privileges for that.
    Confined,
}

impl Standing {
    fn among(own: &[u8], init: &[u8], can_reach_init: impl FnOnce() -> bool) -> Self {
        let [own, init] = [own, init].map(|text| Vec::from_iter(mountinfo::entries(text)));
        let root = |mounts: &[Entry]| {
            let root = mounts.iter().find(|entry| entry.point == Path::new("/"))?;
            Some((root.device, root.root.clone()))
        };
        // A mount's id is unique on the machine.
        let shares_mounts = own.first().is_none_or(|own| init.iter().any(|it| it.id == own.id));
        if shares_mounts || init.is_empty() {
            Self::OnHost
        } else if root(&own) == root(&init) {
            Self::OwnMounts
        } else if can_reach_init() {
            Self::Container
        } else {
            Self::Confined
        }
    }
}

pub(crate) fn standing() -> Standing {
    static STANDING: LazyLock<Standing> = LazyLock::new(|| {
        // If `/proc` is that of another PID namespace, its process 1 is not the one that the probe finds.
        if !has_own_proc() {
            return Standing::OnHost;
        }
        let [own, init] =
            [mountinfo::OWN, MOUNTS_OF_INIT].map(|it| fs::read(it).unwrap_or_default());
        Standing::among(&own, &init, || fs::read_link(ROOT_OF_INIT).is_ok())
    });
    *STANDING
}

/// The `mountinfo` of the host, if that is not iortop's own.
pub(crate) fn other_mounts() -> Option<&'static str> {
    (standing() != Standing::OnHost).then_some(MOUNTS_OF_INIT)
}

/// The host's root, if iortop has another and can get at it.
pub(crate) fn other_root() -> Option<&'static Path> {
    (standing() == Standing::Container).then_some(Path::new(ROOT_OF_INIT))
}

/// The name by which iortop reaches a file of the host. An absolute link in it would lead back out:
/// where there may be one, use [`enter`].
pub(crate) fn path(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    other_root().map_or(path.into(), |root| root.join(path.strip_prefix("/").unwrap_or(path)))
}

/// The kernel's name for a block device in the host's `/dev`, where `/dev/mapper/root` is a link to `dm-0`.
pub(crate) fn device_name(device: &Path) -> Option<Name> {
    path(device).read_link().as_deref().unwrap_or(device).file_name().map(Name::from)
}

/// Whether `/proc` is that of iortop's PID namespace, and so has the pids that the probe gives.
pub(crate) fn has_own_proc() -> bool {
    fs::read_link("/proc/self").is_ok_and(|pid| pid.as_os_str() == &*std::process::id().to_string())
}

/// Gives the calling job of [`FileJobs`] the host's root. Where it cannot, the job keeps iortop's.
pub(crate) fn enter() {
    let _ = other_root().map(change_root);
}

/// Gives the calling job of [`FileJobs`] another root, and leaves the rest of iortop where it is.
pub(crate) fn change_root(root: &Path) -> io::Result<()> {
    // SAFETY: the table of descriptors stays as it is.
    unsafe { rustix::thread::unshare_unsafe(UnshareFlags::FS) }?;
    std::os::unix::fs::chroot(root)?;
    env::set_current_dir("/")
}

/// The host's name, and not the one that a runtime has made up for iortop's container.
pub(crate) fn name() -> Name {
    let own = || Name::from(rustix::system::uname().nodename().to_bytes());
    let of_init = move || {
        let (names, kind) =
            (fs::File::open("/proc/1/ns/uts").ok()?, LinkNameSpaceType::HostNameAndNISDomainName);
        rustix::thread::move_into_link_name_space(names.as_fd(), Some(kind)).ok().map(|()| own())
    };
    let ask = |_| FileJobs::reading("the host's name").run((), of_init).ok()?;
    other_root().and_then(ask).unwrap_or_else(own)
}

pub(crate) fn has_all_processes() -> bool {
    fs::metadata("/proc/self/ns/pid").map_or(true, |it| it.ino() == INITIAL_PID_NAMESPACE)
}

/// Whether a runtime seems to have started iortop. One that `unshare` started is where its user wants it.
pub(crate) fn is_in_container() -> bool {
    let has_image_as_root = || {
        let mounts = fs::read(mountinfo::OWN).unwrap_or_default();
        let root = mountinfo::entries(&mounts).find(|entry| entry.point == Path::new("/"));
        root.is_none_or(|root| root.fstype == b"overlay" || root.root.ends_with("rootfs"))
    };
    match standing() {
        Standing::Container | Standing::Confined => true,
        _ if has_all_processes() => false,
        _ => {
            ["/.dockerenv", "/run/.containerenv"].iter().any(|it| Path::new(it).exists())
                || ["container", "KUBERNETES_SERVICE_HOST"]
                    .iter()
                    .any(|it| env::var_os(it).is_some())
                || std::process::id() == 1
                || has_image_as_root()
        }
    }
}

/// What to try for a container that lacks these.
pub(crate) fn remedy(lacks: &[[&str; 2]]) -> String {
    let flags = Vec::from_iter(lacks.iter().map(|[flag, _]| *flag)).join(" ");
    let keys = Vec::from_iter(lacks.iter().map(|[_, key]| *key)).join(" and ");
    format!("start the container with {flags} (in Kubernetes, {keys})")
}

/// What iortop sees of the host's processes, or why it does not see them.
pub(crate) fn processes() -> Result<String, Failure> {
    if has_all_processes() {
        return Ok("those of the whole machine".into());
    }
    let cause = "iortop is in a PID namespace, and sees no process outside it";
    Err(Failure::new(cause, remedy(&[HOST_PIDS])))
}

/// The same for the host's files.
pub(crate) fn files() -> Result<String, Failure> {
    match standing() {
        Standing::OnHost | Standing::OwnMounts => Ok("that of process 1".into()),
        Standing::Container => Ok(format!("that of process 1, through {ROOT_OF_INIT}")),
        Standing::Confined => Err(Failure::new(
            "iortop cannot read the host's files from its container, and so lacks the names of containers and users",
            remedy(&[PRIVILEGED]),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mounts_of_process_1_tell_where_iortop_stands() {
        let init = b"20 1 8:1 / / rw - ext4 /dev/sda1 rw\n21 20 0:5 / /jail/proc rw - proc proc rw";
        let of = |own: &str, can_reach| Standing::among(own.as_bytes(), init, || can_reach);
        assert_eq!(of("21 20 0:5 / /proc rw - proc proc rw", true), Standing::OnHost);
        assert_eq!(of("70 69 8:1 / / ro - ext4 /dev/sda1 rw", false), Standing::OwnMounts);
        assert_eq!(of("70 69 8:1 /image / rw - ext4 /dev/sda1 rw", true), Standing::Container);
        assert_eq!(of("70 69 0:60 / / rw - overlay overlay rw", false), Standing::Confined);
        assert_eq!(Standing::among(init, b"", || true), Standing::OnHost);
    }
}
