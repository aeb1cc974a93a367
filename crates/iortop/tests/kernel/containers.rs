//! Containers as runtimes make them: namespaces, a cgroup, an overlay root and a state file.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::cgroup::Cgroups;
use crate::common::{overlay, prepare};
use crate::support::{Process, Recorder, Scratch, isolated, mount, needs, run, steps};

/// Hides the machine's own runtimes.
fn without_runtimes() {
    mount("tmpfs", "/var/lib", "");
    mount("tmpfs", "/run", "");
}

/// An id that no other test's container has, since `--container` searches the whole hierarchy.
fn id(dir: &Scratch, number: u8) -> String {
    let unique = dir.as_os_str().as_encoded_bytes().iter().rev().take(6);
    let id: String = [number].iter().chain(unique).map(|byte| format!("{byte:02x}")).collect();
    format!("{id:0<64}")
}

fn state(file: &str, content: serde_json::Value) {
    fs::create_dir_all(Path::new(file).parent().unwrap()).unwrap();
    fs::write(file, content.to_string()).unwrap();
}

fn docker(id: &str, name: &str) -> String {
    let config = json!({"ID": id, "Name": format!("/{name}"), "State": {"Running": true}});
    state(&format!("/var/lib/docker/containers/{id}/config.v2.json"), config);
    format!("system.slice/docker-{id}.scope")
}

/// The steps that start a container on a new overlay.
fn start(dir: &Scratch, root: &str, cgroups: &Cgroups, cgroup: &str) -> String {
    dir.dir(format!("{root}.lower/data"));
    format!("{}; unshare; fork; pivot {}", cgroups.enter(cgroup), overlay(dir, root).display())
}

#[test]
fn containers_and_units_are_named_and_their_paths_stay_apart() {
    needs!(Root);
    isolated(|dir| {
        without_runtimes();
        let cgroups = Cgroups::of(dir);
        let [web, cache, pod, plain, nameless] = [1, 2, 3, 4, 5].map(|number| id(dir, number));
        state(
            "/var/lib/containers/storage/overlay-containers/containers.json",
            json!([{"id": cache, "names": ["cache"]}]),
        );
        let tasks = "/run/containerd/io.containerd.runtime.v2.task";
        let annotations = json!({"annotations": {
            "io.kubernetes.cri.container-name": "postgres",
            "io.kubernetes.cri.sandbox-name": "db-0",
            "io.kubernetes.cri.sandbox-namespace": "shop",
        }});
        state(&format!("{tasks}/k8s.io/{pod}/config.json"), annotations);
        let annotations = json!({"annotations": {"nerdctl/name": "queue"}});
        state(&format!("{tasks}/default/{plain}/config.json"), annotations);
        let slice = "kubepods.slice/kubepods-pod0f1e2d3c_0000_4000_8000_123456789abc.slice";
        let containers = [
            (docker(&web, "web"), "web"),
            (format!("machine.slice/libpod-{cache}.scope/container"), "cache"),
            (format!("{slice}/cri-containerd-{pod}.scope"), "shop/db-0/postgres"),
            (format!("system.slice/nerdctl-{plain}.scope"), "queue"),
            (format!("docker/{nameless}"), &nameless[..12]),
        ];

        let recorder = Recorder::start(&[]);
        for (bytes, (cgroup, _)) in (1..).zip(&containers) {
            let start = start(dir, &format!("root{bytes}"), &cgroups, cgroup);
            run(&mut steps(&format!("{start}; open /data/f; write {bytes}")));
        }
        let unit = cgroups.enter("system.slice/backup.service");
        prepare(dir, &format!("$W steps '{unit}; open unit; write 9'"));
        let rows = recorder.stop().by("path,op,container,fstype,pid").with("op", "write");

        for (bytes, (_, name)) in (1..).zip(containers) {
            let row = rows.with("container", name).with("fstype", "overlay");
            // In a path, the name has to be one component.
            let name = name.replace('/', ":");
            assert_eq!(
                (row.only().text("path"), row.written()),
                (format!("[{name}]/data/f"), bytes)
            );
            // In its own namespace it was process 1.
            assert_ne!(row.only().text("pid"), "1");
        }
        assert_eq!(rows.on(dir.join("unit")).values("container"), ["backup.service"]);
    });
}

#[test]
fn container_takes_a_name_or_the_start_of_an_id() {
    needs!(Root);
    isolated(|dir| {
        without_runtimes();
        let cgroups = Cgroups::of(dir);
        let containers = [(1, "web"), (2, "web2")].map(|(number, name)| {
            let start = start(dir, name, &cgroups, &docker(&id(dir, number), name));
            Process::paused(&mut steps(&format!(
                "{start}; pause; open /data/f; fork; write {number}"
            )))
        });
        let recorders =
            ["web", &id(dir, 2)[..12]].map(|name| Recorder::start(&["--container", name]));
        prepare(dir, "$W write host 1 1");
        for container in containers {
            container.finish().succeeded();
        }
        let [by_name, by_id] = recorders.map(|recorder| recorder.stop().by("path"));
        assert_eq!((by_name.only().text("path"), by_name.written()), ("[web]/data/f".into(), 1));
        assert_eq!((by_id.only().text("path"), by_id.written()), ("[web2]/data/f".into(), 2));
    });
}
