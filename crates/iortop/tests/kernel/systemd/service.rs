//! The packages, and the unit that they install.

use std::fs;

use super::engine::Engine;
use super::machine::{USER, history, service, sh, volume, write};
use crate::support::{FrozenDisk, Process, needs, shell, wait_until};

const HISTORY: &str = "/var/lib/iortop";
const OPTIONS: &str = "/etc/default/iortop";
const INSTALL_DEB: &str = "dpkg --install /guest/packages/iortop.deb";

fn property(name: &str) -> String {
    sh(&format!("systemctl show --value --property {name} iortop"))
}

/// What the service's latest start has said.
fn log() -> String {
    sh(&format!("journalctl --output cat _SYSTEMD_INVOCATION_ID={}", property("InvocationID")))
}

/// The service, which is left as it was installed when this is dropped.
struct Service;

impl Service {
    fn enable(options: &str) -> Self {
        fs::write(OPTIONS, options).unwrap();
        sh(&format!("rm -rf {HISTORY}; systemctl enable --now iortop"));
        let service = Self;
        wait_until("it records", || {
            assert_eq!(property("ActiveState"), "active");
            log().contains("iortop: recording").then_some(())
        });
        service
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = shell("systemctl disable --now iortop").output();
        let _ = fs::remove_file(OPTIONS);
        if std::thread::panicking() {
            eprintln!("{}", sh("journalctl --unit iortop --lines 40"));
        }
    }
}

#[test]
#[ignore = "needs systemd: `cargo xtask vm --systemd` runs it"]
fn the_service_names_users_containers_and_paths_and_saves_a_stall() {
    needs!(Guest);
    // The guest has no `man`.
    assert_eq!(sh("systemd-analyze verify --man=no iortop.service 2>&1 || echo refused"), "");
    let dir = volume("/mnt/slow/service");
    sh(&format!("touch {dir}/f; chmod 666 {dir}/f"));
    let engines = [(Engine::Docker, "one"), (Engine::Podman, "two"), (Engine::Containerd, "three")];
    let containers = engines.map(|(it, name)| it.start_idle(name, &it.volume(dir, "/data")));
    let _service = Service::enable("IORTOP_OPTIONS='--keep 30d --listen 9733'");
    assert!(!log().contains("cannot see"), "it lacks a capability");

    // It comes first: after another slow call, the trigger would need a calm.
    let frozen = FrozenDisk::of(dir.as_ref());
    let stalled = Process::spawn(&mut shell(&write(&format!("{dir}/stalled"), 1)));
    wait_until("an incident has the stalled file", || {
        let mut incidents = fs::read_dir(format!("{HISTORY}/incidents")).ok()?.flatten();
        let has_it = |name: &str| {
            // The call is still in flight, and so in no row.
            name.ends_with(".ior.zst") && sh(&format!("iortop report {name}")).contains("stalled")
        };
        incidents.any(|file| has_it(file.path().to_str().unwrap())).then_some(())
    });
    drop(frozen);
    stalled.finish().succeeded();

    // The service sees only calls that sleep.
    let slow_write = |file: &str| format!("{} conv=fsync", write(file, 1));
    containers.iter().for_each(|container| container.exec(&slow_write("/data/f")));
    service("slow", &format!("--uid {USER} -p PrivateTmp=yes"), &slow_write(&format!("{dir}/f")));
    assert!(sh("busybox wget -qO- 127.0.0.1:9733/metrics").contains("iortop_lost_total"));

    sh("systemctl stop iortop");
    assert_eq!([property("Result"), property("NRestarts")], ["success", "0"]);
    assert_eq!(sh(&format!("stat --format %a {HISTORY}")), "700");
    let rows = history(HISTORY, "container,user,path,hostpath,fstype,device");
    let rows =
        rows.with("hostpath", format!("{dir}/f")).with("fstype", "ext4").with("device", "vdc");
    assert_eq!(rows.values("container"), ["one", "slow.service", "three", "two"]);
    assert_eq!(rows.with("container", "two").values("path"), ["[two]/data/f"]);
    assert_eq!(rows.with("container", "slow.service").values("user"), [USER]);
}

/// `install` has been run once. A second time, it is an upgrade.
fn is_off_until_enabled_restarts_on_upgrade_and_stops_on_removal(install: &str, remove: &str) {
    assert_eq!([property("UnitFileState"), property("ActiveState")], ["disabled", "inactive"]);
    sh(install);
    assert_eq!(property("ActiveState"), "inactive");
    let _service = Service::enable("");
    let first = property("InvocationID");
    sh(install);
    assert_eq!(property("ActiveState"), "active");
    assert_ne!(property("InvocationID"), first);
    sh(remove);
    assert_eq!([property("LoadState"), property("MainPID")], ["not-found", "0"]);
    assert!(fs::exists(HISTORY).unwrap() && !fs::exists("/usr/bin/iortop").unwrap());
}

/// Puts the `.deb` back for the next test.
struct Reinstall;

impl Drop for Reinstall {
    fn drop(&mut self) {
        let _ = shell(&format!("rpm --erase iortop; {INSTALL_DEB}")).output();
    }
}

#[test]
#[ignore = "needs systemd: `cargo xtask vm --systemd` runs it"]
fn the_deb_installs_upgrades_and_removes_the_service() {
    needs!(Guest);
    let _reinstall = Reinstall;
    is_off_until_enabled_restarts_on_upgrade_and_stops_on_removal(
        INSTALL_DEB,
        "dpkg --remove iortop",
    );
    sh("dpkg --purge iortop");
    assert!(!fs::exists(HISTORY).unwrap());
}

#[test]
#[ignore = "needs systemd: `cargo xtask vm --systemd` runs it"]
fn the_rpm_installs_upgrades_and_removes_the_service() {
    needs!(Guest);
    let _reinstall = Reinstall;
    // On Debian, rpm does not know that there is a `/bin/sh`.
    let install = "rpm --upgrade --replacepkgs --nodeps /guest/packages/iortop.rpm";
    sh(&format!("dpkg --purge iortop; {install}; rpm --verify --nodeps iortop"));
    assert_eq!(sh("rpm --query --requires iortop | grep -v ^rpmlib | uniq"), "/bin/sh");
    is_off_until_enabled_restarts_on_upgrade_and_stops_on_removal(install, "rpm --erase iortop");
}
