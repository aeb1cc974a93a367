//! Boots one guest, and tells how its job ended.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::disks::Disks;
use super::guest::{Guest, Suite};
use super::kernel::Kernel;
use crate::arch::Arch;
use crate::shell::{self, Run};

/// Seconds after which a guest has surely hung.
const PATIENCE: u32 = 3600;
/// Makes 128 MiB of the guest's memory the device `pmem0`, for DAX.
const PERSISTENT_MEMORY: &str = "memmap=128M!1G";
/// Slow enough that a call waits for the disk far longer than it takes to emulate, which is up to 3 ms on
/// a busy host. A sync makes several requests, and a read only one.
const SLOW_DISK: &str =
    ",throttling.iops-read=70,throttling.iops-write=200,throttling.iops-size=65536";

#[derive(Clone, Copy)]
pub enum Accelerator {
    Kvm,
    /// Software emulation.
    Tcg,
}

impl Accelerator {
    /// Inside some virtual machines `/dev/kvm` opens and then runs nothing, so it gets a trial: a
    /// kernel with no disk, which panics and so ends QEMU within a second or two.
    pub fn choose(kernel: &Kernel) -> Self {
        let cpu = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let capable = cpu.split_whitespace().any(|flag| flag == "vmx" || flag == "svm");
        let mut trial = machine(kernel, Self::Kvm, 10);
        trial.args(["-append", "panic=-1"]).stderr(Stdio::null());
        if capable && kernel.arch.is_native() && trial.run().is_ok() {
            Self::Kvm
        } else {
            Self::Tcg
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Kvm => "kvm",
            Self::Tcg => "tcg",
        }
    }
}

pub fn package(arch: Arch) -> &'static str {
    match arch {
        Arch::Amd64 => "qemu-system-x86",
        Arch::Arm64 => "qemu-system-arm",
    }
}

fn machine(kernel: &Kernel, accelerator: Accelerator, seconds: u32) -> Command {
    let cpu = match (accelerator, kernel.arch) {
        (Accelerator::Kvm, _) => "host",
        // Emulated vector instructions are slower than the plain code that they replace.
        (Accelerator::Tcg, Arch::Amd64) => "qemu64",
        (Accelerator::Tcg, Arch::Arm64) => "cortex-a72",
    };
    // To switch a tracepoint on, the kernel puts a breakpoint in its code for a moment. With a thread
    // for each CPU, QEMU 7.2 goes on running its translation of that, and the guest crashes.
    let accel = match accelerator {
        Accelerator::Kvm => "kvm",
        Accelerator::Tcg => "tcg,thread=single",
    };
    let mut qemu = shell::command("timeout");
    qemu.args(["--foreground", &seconds.to_string()])
        .arg(format!("qemu-system-{}", kernel.arch.machine()))
        .args((kernel.arch == Arch::Arm64).then_some(["-machine", "virt"]).iter().flatten())
        .args(["-accel", accel, "-cpu", cpu, "-m", "2G"])
        .args(["-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"])
        .arg("-kernel")
        .arg(kernel.image())
        .stdin(Stdio::null());
    qemu
}

/// Gives `each_line` the output of the guest's job, as it comes.
pub fn boot(
    guest: Guest,
    kernel: &Kernel,
    disks: &Disks,
    accelerator: Accelerator,
    mut each_line: impl FnMut(&str),
) -> Result<()> {
    let work = tempfile::tempdir_in(super::home()?)?;
    let mut qemu = machine(kernel, accelerator, PATIENCE);
    qemu.current_dir(&work).env("TMPDIR", work.path()).args(["-smp", &guest.cpus().to_string()]);
    let port = if kernel.arch == Arch::Amd64 { "isa-serial" } else { "pci-serial" };
    for (id, end) in ["file,path=console", "stdio", "file,path=status"].iter().enumerate() {
        qemu.args(["-chardev", &format!("{end},id=port{id}")]);
        qemu.args(["-device", &format!("{port},chardev=port{id}")]);
    }
    // Several NVMe disks would get their names in any order.
    let [root, ext4, xfs] = &disks.images;
    let mut drives = vec![
        (root, "nvme,serial=root", ""),
        (ext4, "virtio-blk-pci", ""),
        (xfs, "virtio-blk-pci", ""),
        (ext4, "virtio-blk-pci", SLOW_DISK),
        (xfs, "virtio-blk-pci", SLOW_DISK),
    ];
    let debian = disks.debian.as_ref().filter(|_| guest.suite == Suite::Systemd);
    drives.extend(debian.map(|image| (image, "virtio-blk-pci", "")));
    for (id, (image, device, limits)) in drives.into_iter().enumerate() {
        let image = image.to_string_lossy().replace(',', ",,");
        let drive = format!("file={image},id=disk{id},if=none,format=raw,snapshot=on{limits}");
        qemu.args(["-drive", &drive, "-device", &format!("{device},drive=disk{id}")]);
    }
    // Without `tsc=reliable`, an emulated guest reads a slow timer device twice for each traced call.
    // A word that the kernel does not know becomes a variable of process 1.
    qemu.arg("-initrd").arg(disks.initramfs(kernel));
    qemu.arg("-append").arg(format!(
        "console=ttyS0 loglevel=5 panic=-1 oops=panic mitigations=off init_on_alloc=0 \
         tsc=reliable no_timer_check cryptomgr.notests {} {} IORTOP_TEST_GUEST={} GUEST={guest} \
         INIT={}",
        kernel.series.parameters(),
        if guest.suite == Suite::Storage { PERSISTENT_MEMORY } else { "" },
        accelerator.name(),
        if debian.is_some() { "/systemd" } else { "/init" }
    ));
    let mut running = qemu.stdout(Stdio::piped()).spawn().context("cannot start QEMU")?;
    let output = BufReader::new(running.stdout.take().expect("it is piped"));
    for line in output.split(b'\n').map_while(Result::ok) {
        each_line(&String::from_utf8_lossy(&line));
    }
    let ended = shell::wait(running)?;

    let read = |name| fs::read(work.path().join(name)).unwrap_or_default();
    match String::from_utf8_lossy(&read("status")).trim() {
        "0" => ensure!(ended.success(), "QEMU failed after the job ({ended})"),
        "" => {
            String::from_utf8_lossy(&read("console")).lines().for_each(each_line);
            ensure!(ended.success(), "QEMU failed, or ran for over {PATIENCE} s ({ended})");
            bail!("the guest stopped before its job did; its console is above")
        }
        status => bail!("the job ended with status {status}"),
    }
    Ok(())
}
