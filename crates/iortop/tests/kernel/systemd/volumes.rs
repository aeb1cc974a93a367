//! One file under several names, and several files under one.

use super::engine::{self, Engine};
use super::machine::{service, sh, volume, write, writes};
use crate::support::{Recorder, needs};

#[test]
#[ignore = "needs container engines: `cargo xtask vm --systemd` runs it"]
fn a_host_path_counts_each_container_that_writes_to_the_volume() {
    needs!(Guest);
    engine::load_images();
    let volume = volume("/srv/vol");
    let recorder = Recorder::start(&["--path", volume]);
    for (bytes, engine) in (1..).zip(Engine::ALL) {
        let [inside, beside] = ["/data/f", "/f"].map(|file| write(file, bytes));
        let options = format!("--rm {}", engine.volume(volume, "/data"));
        engine.run(
            &format!("by-{engine}"),
            &options,
            &format!("sh -c '{inside}; {beside}; sleep 2'"),
        );
    }
    assert_eq!(
        writes(&recorder.stop(), "f", "container,path,hostpath"),
        [
            "by-ctr [by-ctr]/data/f /srv/vol/f 3",
            "by-docker [by-docker]/data/f /srv/vol/f 1",
            "by-podman [by-podman]/data/f /srv/vol/f 2",
        ]
    );
}

#[test]
#[ignore = "needs systemd: `cargo xtask vm --systemd` runs it"]
fn services_with_a_private_tmp_are_apart_by_host_path() {
    needs!(Guest);
    let recorder = Recorder::start(&[]);
    let expected = [("first", 1), ("second", 2)].map(|(name, bytes)| {
        service(name, "--remain-after-exit -p PrivateTmp=yes", &write("/tmp/f", bytes));
        let on_the_host = sh(&format!("ls /tmp/systemd-private-*-{name}.service-*/tmp/f"));
        format!("{name}.service /tmp/f {on_the_host} {bytes}")
    });
    assert_eq!(writes(&recorder.stop(), "f", "container,path,hostpath"), expected);
}
