//! iortop in a container of its own image.

use super::engine::{self, Engine};
use super::machine::{USER, history, service, sh, volume, write, writes};
use crate::support::{Process, Recorder, needs, wait_until};

/// Where a [`Recorder`] has its file.
const OUTPUT: &str = "/dev/shm";

fn sees_what_the_host_does(engine: Engine, dir: &'static str) {
    let dir = volume(dir);
    let web = engine.start_idle("web", &engine.volume(dir, "/data"));
    let options = format!("--privileged {} {}", engine.host_pids(), engine.volume(OUTPUT, OUTPUT));
    let recorder = Recorder::launch(engine.iortop(&options), &[], &[]);
    service("archive", &format!("--uid {USER}"), &write(&format!("{dir}/f"), 1));
    web.exec(&write("/data/f", 2));
    assert_eq!(
        writes(&recorder.stop(), "f", "container,user,path,hostpath"),
        [
            format!("archive.service {USER} {dir}/f {dir}/f 1"),
            format!("web root [web]/data/f {dir}/f 2"),
        ]
    );
}

#[test]
#[ignore = "needs container engines: `cargo xtask vm --systemd` runs it"]
fn in_docker_it_gives_the_names_and_paths_of_the_host() {
    needs!(Guest);
    sees_what_the_host_does(Engine::Docker, "/srv/docker");
}

#[test]
#[ignore = "needs container engines: `cargo xtask vm --systemd` runs it"]
fn in_podman_it_gives_the_names_and_paths_of_the_host() {
    needs!(Guest);
    sees_what_the_host_does(Engine::Podman, "/srv/podman");
}

#[test]
#[ignore = "needs container engines: `cargo xtask vm --systemd` runs it"]
fn in_containerd_it_gives_the_names_and_paths_of_the_host() {
    needs!(Guest);
    sees_what_the_host_does(Engine::Containerd, "/srv/containerd");
}

#[test]
#[ignore = "needs container engines: `cargo xtask vm --systemd` runs it"]
fn its_scopes_take_the_names_and_paths_of_the_host() {
    needs!(Guest);
    let (docker, dir) = (Engine::Docker, volume("/srv/scoped"));
    let shop = docker.start_idle("shop", &docker.volume(dir, "/data"));
    let options = format!("--privileged --pid=host {}", docker.volume(OUTPUT, OUTPUT));
    let scope = ["--container", "shop", "--path", dir];
    let recorder = Recorder::launch(docker.iortop(&options), &scope, &[]);
    shop.exec(&format!("sh -c '{}; {}'", write("/data/f", 100), write("/f", 20)));
    sh(&write(&format!("{dir}/f"), 3));
    assert_eq!(writes(&recorder.stop(), "f", "path"), ["[shop]/data/f 100"]);
}

#[test]
#[ignore = "needs container engines: `cargo xtask vm --systemd` runs it"]
fn doctor_names_the_flag_that_is_missing() {
    needs!(Guest);
    for (given, missing) in [("--privileged", "--pid=host"), ("--pid=host", "--privileged")] {
        let said = Process::spawn(Engine::Docker.iortop(given).arg("doctor")).finish().stdout;
        assert!(said.contains(missing), "with only {given}:\n{said}");
    }
}

/// Podman reads Kubernetes manifests, and runs the one pod that a DaemonSet gives this node.
#[test]
#[ignore = "needs container engines: `cargo xtask vm --systemd` runs it"]
fn the_pod_of_the_daemonset_records_the_node() {
    needs!(Guest);
    engine::load_images();
    let manifest = "/guest/packages/daemonset.yaml";
    sh(&format!("rm -rf /var/lib/iortop; podman kube play --network host {manifest}"));
    wait_until("it records", || {
        assert_eq!(
            sh("podman inspect -f '{{.RestartCount}} {{.State.Running}}' iortop-pod-iortop"),
            "0 true",
            "{}",
            sh("podman logs iortop-pod-iortop 2>&1")
        );
        sh("podman logs iortop-pod-iortop 2>&1").contains("iortop: recording").then_some(())
    });
    let file = format!("{}/f", volume("/mnt/slow/node"));
    service("node", &format!("--uid {USER}"), &format!("{} oflag=sync", write(&file, 1)));
    assert!(sh("busybox wget -qO- 127.0.0.1:9733/metrics").contains("iortop_lost_total"));
    sh(&format!("podman kube down {manifest}"));
    let rows = history("/var/lib/iortop", "path,user,container").on(file);
    assert_eq!([rows.values("user"), rows.values("container")], [[USER], ["node.service"]]);
}
