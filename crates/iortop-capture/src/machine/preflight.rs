//! What a machine must offer before the probe is worth loading.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use iortop_profile::Name;
use iortop_profile::error::Failure;
use rustix::thread::CapabilitySet;

use super::host::{self, HOST_PIDS, PRIVILEGED};

const OLDEST_KERNEL: (u32, u32) = (6, 1);
/// The newest of the helpers that the probe cannot do without.
const HELPERS: [&str; 4] = ["task_storage_get", "task_pt_regs", "find_vma", "loop"];
pub(crate) const KERNEL_BTF: &str = "/sys/kernel/btf/vmlinux";
/// `PROC_USER_INIT_INO`, the fixed inode number of the first user namespace.
const INITIAL_USER_NAMESPACE: u64 = 0xEFFF_FFFD;

/// The first reason why this machine cannot trace.
pub(crate) fn check() -> Result<(), Failure> {
    Machine::observe().check()
}

/// The facts about the machine. They are read apart from the checks, so that tests can make them up.
#[derive(Debug)]
pub(crate) struct Machine {
    release: String,
    has_btf: bool,
    is_jit_off: bool,
    has_sysfs: bool,
    has_procfs: bool,
    /// The mode in force; `None` where the kernel does not tell.
    lockdown: Option<String>,
    in_user_namespace: bool,
    is_root: bool,
    pub in_container: bool,
    has_all_processes: bool,
    pub capabilities: CapabilitySet,
    /// iortop's own path, as a word for the shell.
    pub program: String,
}

impl Machine {
    pub fn observe() -> Self {
        let text = |path: &Path| fs::read_to_string(path).unwrap_or_default();
        Self {
            release: rustix::system::uname().release().to_string_lossy().into_owned(),
            has_btf: Path::new(KERNEL_BTF).exists(),
            is_jit_off: text(Path::new("/proc/sys/net/core/bpf_jit_enable")).trim() == "0",
            has_sysfs: Path::new("/sys/kernel").exists(),
            has_procfs: Path::new("/proc/self").exists(),
            lockdown: lockdown_mode(&text(&host::path("/sys/kernel/security/lockdown"))),
            in_user_namespace: fs::metadata("/proc/self/ns/user")
                .is_ok_and(|namespace| namespace.ino() != INITIAL_USER_NAMESPACE),
            is_root: rustix::process::geteuid().is_root(),
            in_container: host::is_in_container(),
            has_all_processes: host::has_all_processes(),
            capabilities: rustix::thread::capabilities(None)
                .map_or(CapabilitySet::empty(), |sets| sets.effective),
            program: std::env::current_exe()
                .map_or("iortop".into(), |path| Name::from(path.as_os_str()).shell_word()),
        }
    }

    /// Each requirement with what was found. Privileges come last, so that nobody goes to get
    /// root on a machine that cannot trace anyway.
    pub fn requirements(&self) -> [(&'static str, Result<String, Failure>); 5] {
        [
            ("kernel", self.kernel()),
            ("BTF", self.btf()),
            ("/proc", self.procfs()),
            ("lockdown", self.lockdown()),
            ("privileges", self.privileges()),
        ]
    }

    fn check(&self) -> Result<(), Failure> {
        let unmet = self.requirements().into_iter().find_map(|(_, outcome)| outcome.err());
        unmet.map_or(Ok(()), |failure| Err(failure.context("cannot load the probe")))
    }

    /// Distributions give old kernels new features, so the number decides nothing.
    fn kernel(&self) -> Result<String, Failure> {
        let untested =
            if self.is_old() { ", which is older than any that iortop is tested on" } else { "" };
        Ok(format!("Linux {} on {}{untested}", self.release, std::env::consts::ARCH))
    }

    fn is_old(&self) -> bool {
        let mut numbers = self.release.split(|c: char| !c.is_ascii_digit()).map(str::parse::<u32>);
        matches!((numbers.next(), numbers.next()), (Some(Ok(major)), Some(Ok(minor))) if (major, minor) < OLDEST_KERNEL)
    }

    /// The likely reason why the kernel has refused the probe. `has` says whether a name is in its BTF.
    pub fn obstacle(&self, has: impl Fn(&str) -> bool) -> Option<Failure> {
        let (major, minor) = OLDEST_KERNEL;
        let newer =
            format!("Linux {major}.{minor} or later; --replay, report and export work on any");
        if let Some(helper) = HELPERS.iter().find(|helper| !has(&format!("BPF_FUNC_{helper}"))) {
            let cause = format!("Linux {} lacks the BPF helper bpf_{helper}", self.release);
            Some(Failure::new(cause, newer))
        } else if self.is_jit_off {
            let cause = "net.core.bpf_jit_enable is 0, and the probe's loops need BPF's compiler";
            Some(Failure::new(cause, "sysctl net.core.bpf_jit_enable=1"))
        } else {
            let cause = format!("the verifier of Linux {} is too old for it", self.release);
            self.is_old().then(|| Failure::new(cause, newer))
        }
    }

    fn btf(&self) -> Result<String, Failure> {
        if self.has_btf {
            Ok(KERNEL_BTF.into())
        } else if self.has_sysfs {
            Err(Failure::new(
                format!("this kernel has no BTF type information ({KERNEL_BTF} is missing)"),
                "a kernel built with CONFIG_DEBUG_INFO_BTF=y, as those of the main distributions are",
            ))
        } else {
            Err(Failure::new(
                format!("/sys is not mounted, so the kernel's BTF ({KERNEL_BTF}) cannot be read"),
                match self.in_container {
                    true => "start the container with -v /sys:/sys:ro",
                    false => "mount -t sysfs sysfs /sys",
                },
            ))
        }
    }

    fn procfs(&self) -> Result<String, Failure> {
        if self.has_procfs {
            return Ok("mounted".into());
        }
        Err(Failure::new("/proc is not mounted for this PID namespace", "mount -t proc proc /proc"))
    }

    fn lockdown(&self) -> Result<String, Failure> {
        match self.lockdown.as_deref() {
            Some("confidentiality") => Err(Failure::new(
                "kernel lockdown is in confidentiality mode, which forbids reading kernel memory",
                "boot with lockdown=integrity, which allows tracing",
            )),
            Some("none") => Ok("off".into()),
            Some(mode) => Ok(format!("{mode} mode, which allows tracing")),
            None => Ok("none reported".into()),
        }
    }

    fn privileges(&self) -> Result<String, Failure> {
        if self.in_user_namespace {
            return Err(Failure::new(
                "this needs CAP_BPF and CAP_PERFMON of the host, and runs in a user namespace",
                "run iortop on the host, with --container NAME to trace one container",
            ));
        }
        if self.capabilities.contains(CapabilitySet::BPF | CapabilitySet::PERFMON) {
            return Ok("CAP_BPF and CAP_PERFMON".into());
        }
        if self.capabilities.contains(CapabilitySet::SYS_ADMIN) {
            return Ok("CAP_SYS_ADMIN".into());
        }
        let held = if self.capabilities.contains(CapabilitySet::BPF) {
            ", and has only CAP_BPF"
        } else if self.capabilities.contains(CapabilitySet::PERFMON) {
            ", and has only CAP_PERFMON"
        } else {
            ""
        };
        let remedy = if self.in_container && self.is_root {
            host::remedy(if self.has_all_processes {
                &[PRIVILEGED]
            } else {
                &[PRIVILEGED, HOST_PIDS]
            })
        } else if self.is_root {
            "give this container or service both, as with docker run --cap-add BPF --cap-add PERFMON"
                .into()
        } else {
            format!("sudo {}", self.program)
        };
        Err(Failure::new(format!("this needs CAP_BPF and CAP_PERFMON{held}"), remedy))
    }
}

/// The file lists every mode, and brackets the one in force.
fn lockdown_mode(modes: &str) -> Option<String> {
    Some(modes.split_once('[')?.1.split_once(']')?.0.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A machine that could trace but for `change`.
    fn machine(change: impl FnOnce(&mut Machine)) -> Machine {
        let mut machine = Machine {
            release: "6.1.0-40-cloud-amd64".into(),
            has_btf: true,
            is_jit_off: false,
            has_sysfs: true,
            has_procfs: true,
            lockdown: None,
            in_user_namespace: false,
            is_root: false,
            in_container: false,
            has_all_processes: true,
            capabilities: CapabilitySet::BPF | CapabilitySet::PERFMON,
            program: Name::from("/home/me/my tools/iortop").shell_word(),
        };
        change(&mut machine);
        machine
    }

    /// Empty if it still can.
    fn message(change: impl FnOnce(&mut Machine)) -> String {
        machine(change).check().err().map(|error| error.to_string()).unwrap_or_default()
    }

    #[test]
    fn a_kernel_s_number_only_explains_a_refusal() {
        let cause = |release: &str, lacks: &str| {
            assert_eq!(message(|machine| machine.release = release.into()), "");
            let machine = machine(|machine| machine.release = release.into());
            machine.obstacle(|name| name != lacks).map(|error| error.cause)
        };
        for release in ["6.1.0", "6.12.48+deb13", "7.0-rc1", "10.0.1", "unusual"] {
            assert_eq!(cause(release, ""), None);
        }
        for release in ["6.0.19", "5.14.0-503.el9", "2.6.78"] {
            assert!(cause(release, "").unwrap().contains(&format!("Linux {release} is too old")));
        }
        assert_eq!(
            cause("5.15.0", "BPF_FUNC_loop").unwrap(),
            "Linux 5.15.0 lacks the BPF helper bpf_loop"
        );
    }

    #[test]
    fn without_privileges_the_remedy_names_the_binary() {
        assert_eq!(
            message(|machine| machine.capabilities = CapabilitySet::empty()),
            "cannot load the probe: this needs CAP_BPF and CAP_PERFMON\n  \
             try: sudo '/home/me/my tools/iortop'"
        );
        assert!(message(|m| m.capabilities = CapabilitySet::BPF).contains("has only CAP_BPF"));
        assert_eq!(message(|machine| machine.capabilities = CapabilitySet::SYS_ADMIN), "");
    }

    #[test]
    fn root_in_a_container_is_not_told_to_use_sudo() {
        let confined = message(|m| (m.is_root, m.capabilities) = (true, CapabilitySet::CHOWN));
        assert!(confined.contains("--cap-add BPF"));
        for (has_all_processes, flags) in
            [(true, "--privileged ("), (false, "--privileged --pid=host (")]
        {
            let told = message(|m| {
                (m.is_root, m.in_container, m.capabilities) = (true, true, CapabilitySet::CHOWN);
                m.has_all_processes = has_all_processes;
            });
            assert!(told.contains(flags), "{told}");
        }
        assert!(message(|machine| machine.in_user_namespace = true).contains("on the host"));
    }

    #[test]
    fn only_confidentiality_lockdown_forbids_tracing() {
        let with = |modes| message(|machine| machine.lockdown = lockdown_mode(modes));
        assert_eq!(with("[none] integrity confidentiality\n"), "");
        assert_eq!(with("none [integrity] confidentiality\n"), "");
        assert!(with("none integrity [confidentiality]\n").contains("lockdown=integrity"));
    }

    #[test]
    fn what_root_cannot_mend_is_told_before_privileges() {
        let no_btf = message(|m| (m.has_btf, m.capabilities) = (false, CapabilitySet::empty()));
        assert!(no_btf.contains("CONFIG_DEBUG_INFO_BTF"));
        assert!(message(|m| (m.has_btf, m.has_sysfs) = (false, false)).contains("mount -t sysfs"));
    }
}
