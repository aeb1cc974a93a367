//! The images of a guest's disks: its root, and an empty ext4 and XFS whose counters a test has to itself.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::build::Program;
use super::guest::{Guest, Suite};
use super::kernel::Kernel;
use super::{debian, foreign, servers};
use crate::arch::Arch;
use crate::libraries;
use crate::packages::Packages;
use crate::shell::{self, Run};

/// The host's programs that tests start. BusyBox stands in for all others.
const HOST_PROGRAMS: &[&str] = &[
    "as", "chrt", "env", "fio", "gcc", "git", "losetup", "nice", "rm", "setarch", "setpriv", "sh",
    "sqlite3", "strace", "tar", "unshare",
];

/// Those that only the tests of storage start.
const STORAGE_PROGRAMS: &[&str] = &["chattr", "mke2fs", "mkfs.btrfs", "mkfs.erofs", "mksquashfs"];

const DIRECTORIES: &[&str] = &[
    "dev",
    "etc",
    "jobs",
    "mnt/ext4",
    "mnt/slow",
    "mnt/slow-xfs",
    "mnt/xfs",
    "proc",
    "root",
    "run",
    "sys",
    "tmp",
    "usr/include",
    "usr/lib",
    "var/tmp",
];

/// A lazy inode table would be written in the background, during the tests.
pub const MKE2FS: [&str; 7] = ["-q", "-t", "ext4", "-b", "4096", "-E", "lazy_itable_init=0"];

pub struct Disks {
    /// The root, the ext4 and the XFS.
    pub images: [PathBuf; 3],
    /// The root of the guest with systemd, if that is to boot.
    pub debian: Option<PathBuf>,
    work: PathBuf,
}

impl Disks {
    /// All guests boot from the same images. `jobs` has the shell script that each is to run, and
    /// `packages` are for the one with systemd.
    pub fn make(
        work: &Path,
        arch: Arch,
        kernels: &[Kernel],
        programs: &[Program],
        jobs: &[(Guest, String)],
        packages: Option<&Packages>,
    ) -> Result<Self> {
        let tree = Tree(work.join("root"));
        tree.lay_out()?;
        for (guest, job) in jobs {
            tree.add_script(&format!("jobs/{guest}"), job)?;
        }
        if arch.is_native() {
            tree.add_host_programs()?;
        } else {
            foreign::add_programs(arch, &tree.0)?;
        }
        if jobs.iter().any(|(guest, _)| guest.suite == Suite::Storage) {
            tree.add_storage_programs()?;
        }
        if let Some(packages) = packages {
            tree.add_packages(packages)?;
        }
        for (name, file) in programs {
            tree.add_program(file, Path::new("usr/bin").join(name))?;
        }
        for kernel in kernels {
            for module in fs::read_dir(kernel.modules())? {
                let module = module?;
                let place = Path::new("usr/lib/modules").join(&kernel.release);
                tree.add(&module.path(), place.join(module.file_name()))?;
            }
            make_initramfs(kernel, &tree.0.join("busybox/busybox"), work)?;
        }

        let images = ["root", "ext4", "xfs"].map(|name| work.join(name).with_extension("img"));
        for image in &images {
            File::create(image)?.set_len(2 << 30)?;
        }
        let [root, ext4, xfs] = &images;
        shell::command("mke2fs").args(MKE2FS).arg("-d").arg(&tree.0).arg(root).run()?;
        shell::command("mke2fs").args(MKE2FS).arg(ext4).run()?;
        shell::command("mkfs.xfs").arg("-q").arg(xfs).run()?;
        let debian = packages.map(|_| debian::fetch()).transpose()?;
        Ok(Self { images, debian, work: work.to_owned() })
    }

    pub fn initramfs(&self, kernel: &Kernel) -> PathBuf {
        initramfs_path(kernel, &self.work)
    }
}

fn initramfs_path(kernel: &Kernel, work: &Path) -> PathBuf {
    work.join(format!("initramfs-{}.cpio", kernel.series))
}

/// Not every kernel has the drivers for the root disk built in.
fn make_initramfs(kernel: &Kernel, busybox: &Path, work: &Path) -> Result<()> {
    let dir = tempfile::tempdir_in(work)?;
    let tree = Tree(dir.path().to_owned());
    tree.add(busybox, "busybox")?;
    tree.add_script("init", include_str!("initramfs.sh"))?;
    for module in fs::read_dir(kernel.boot_modules())? {
        let module = module?;
        tree.add(&module.path(), Path::new("modules").join(module.file_name()))?;
    }
    let mut pack = shell::command("sh");
    pack.args(["-c", "find . | busybox cpio -o -H newc 2>/dev/null"]).current_dir(&dir);
    pack.stdout(File::create(initramfs_path(kernel, work))?).run()
}

fn host_program(name: &str) -> Result<PathBuf> {
    // Debian's own comes first: a wrapper such as ccache's `gcc` would not work in a guest.
    let debian = Some(Path::new("/usr/bin").join(name)).filter(|file| file.exists());
    debian.or_else(|| shell::which(name)).with_context(|| format!("the guests need `{name}`"))
}

/// The files of the root disk.
struct Tree(PathBuf);

impl Tree {
    fn lay_out(&self) -> Result<()> {
        for dir in DIRECTORIES {
            fs::create_dir_all(self.0.join(dir))?;
        }
        symlink("usr/bin", self.0.join("bin"))?;
        symlink("usr/lib", self.0.join("lib"))?;
        let users = "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/nonexistent:/bin/sh\n";
        fs::write(self.0.join("etc/passwd"), users)?;
        fs::write(self.0.join("etc/group"), "root:x:0:\nnogroup:x:65534:\n")?;
        self.add_script("init", include_str!("init.sh"))?;
        Ok(fs::set_permissions(self.0.join("var/tmp"), Permissions::from_mode(0o1777))?)
    }

    fn add_script(&self, place: &str, text: &str) -> Result<()> {
        fs::write(self.0.join(place), text)?;
        Ok(fs::set_permissions(self.0.join(place), Permissions::from_mode(0o755))?)
    }

    fn add_host_programs(&self) -> Result<()> {
        for name in HOST_PROGRAMS {
            self.add_program(&host_program(name)?, Path::new("usr/bin").join(name))?;
        }
        let compiler = shell::command("gcc").arg("-print-prog-name=cc1").read()?;
        self.add_program(compiler.as_ref(), &compiler)?;
        self.add_program(&host_program("busybox")?, "busybox/busybox")
    }

    fn add_storage_programs(&self) -> Result<()> {
        for name in STORAGE_PROGRAMS {
            self.add_program(&host_program(name)?, Path::new("usr/bin").join(name))?;
        }
        let unpacked = servers::fetch()?;
        servers::PROGRAMS.iter().try_for_each(|name| {
            let place = Path::new("usr/bin").join(name);
            self.add_program_from(&unpacked, &unpacked.join(&place), place)
        })
    }

    fn add_packages(&self, Packages { deb, rpm, image }: &Packages) -> Result<()> {
        self.add_script("systemd", include_str!("systemd.sh"))?;
        self.add(deb, "packages/iortop.deb")?;
        self.add(rpm, "packages/iortop.rpm")?;
        self.add(&shell::root().join("contrib/daemonset.yaml"), "packages/daemonset.yaml")?;
        self.add(image, "packages/iortop.tar")
    }

    fn add(&self, file: &Path, place: impl AsRef<Path>) -> Result<()> {
        let place = place.as_ref();
        let copy = self.0.join(place.strip_prefix("/").unwrap_or(place));
        if !copy.exists() {
            fs::create_dir_all(copy.parent().context("a file has a directory")?)?;
            fs::copy(file, copy).with_context(|| format!("cannot copy {}", file.display()))?;
        }
        Ok(())
    }

    /// Adds a program, and its shared libraries where the host has them.
    fn add_program(&self, file: &Path, place: impl AsRef<Path>) -> Result<()> {
        self.add_program_from(Path::new("/"), file, place)
    }

    /// As [`Self::add_program`], but looks for the libraries below `root` first.
    fn add_program_from(&self, root: &Path, file: &Path, place: impl AsRef<Path>) -> Result<()> {
        self.add(file, place)?;
        libraries::of(file, root)?
            .iter()
            .try_for_each(|file| self.add(file, file.strip_prefix(root).unwrap_or(file)))
    }
}
