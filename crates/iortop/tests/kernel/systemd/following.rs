//! Scopes that outlast a restart.

use super::engine::{self, Engine};
use super::machine::{service, sh, write, writes};
use crate::support::{Recorder, needs};

fn follows_a_restart(engine: Engine) {
    let db = engine.start_idle("db", "");
    let recorder = Recorder::start(&["--container", "db"]);
    db.exec(&write("/f", 100));
    db.restart();
    db.exec(&write("/f", 20));
    engine.run("db2", "--rm", &write("/f", 3));
    let recording = recorder.stop();
    assert_eq!(writes(&recording, "f", "container"), ["db 120"]);
    // Only containerd's restart makes a new root, and so another file.
    if engine != Engine::Containerd {
        assert_eq!(writes(&recording, "f", "container,path"), ["db [db]/f 120"]);
    }
}

#[test]
#[ignore = "needs container engines: `cargo xtask vm --systemd` runs it"]
fn a_container_of_docker_is_followed_through_a_restart() {
    needs!(Guest);
    follows_a_restart(Engine::Docker);
}

#[test]
#[ignore = "needs container engines: `cargo xtask vm --systemd` runs it"]
fn a_container_of_podman_is_followed_through_a_restart() {
    needs!(Guest);
    follows_a_restart(Engine::Podman);
}

#[test]
#[ignore = "needs container engines: `cargo xtask vm --systemd` runs it"]
fn a_container_of_containerd_is_followed_through_a_restart() {
    needs!(Guest);
    follows_a_restart(Engine::Containerd);
}

#[test]
#[ignore = "needs container engines: `cargo xtask vm --systemd` runs it"]
fn a_container_is_awaited_and_followed_when_another_takes_its_name() {
    needs!(Guest);
    engine::load_images();
    let recorder = Recorder::start(&["--container", "late", "--wait"]);
    for bytes in [100, 20] {
        Engine::Docker.start_idle("late", "").exec(&write("/f", bytes));
    }
    // The second has a root of its own, and so another file.
    let lines = writes(&recorder.stop(), "f", "container,path");
    let [second, first] = &lines[..] else { panic!("{lines:?}") };
    assert_eq!(first, "late [late]/f 100");
    assert!(second.starts_with("late [late:") && second.ends_with("]/f 20"), "{second}");
}

#[test]
#[ignore = "needs systemd: `cargo xtask vm --systemd` runs it"]
fn a_unit_is_awaited_and_followed_from_the_first_write_of_each_start() {
    needs!(Guest);
    let recorder = Recorder::start(&["--container", "nightly.service", "--wait"]);
    service("nightly", "--remain-after-exit", &write("/var/tmp/f", 100));
    sh("systemctl restart nightly");
    service("nightly2", "", &write("/var/tmp/f", 3));
    assert_eq!(writes(&recorder.stop(), "f", "container"), ["nightly.service 200"]);
}
