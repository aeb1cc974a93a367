//! Containers as runtimes make them: namespaces, a cgroup, an overlay root and a state file.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::cgroup::Cgroups;
use crate::common::{notes, overlay, prepare, written};
use crate::support::{Process, Recorder, Scratch, isolated, mount, needs, run, steps};

/// Hides the machine's own runtimes.
pub fn without_runtimes() {
    mount("tmpfs", "/var/lib", "");
    mount("tmpfs", "/run", "");
}

/// An id that no other test's container has, since `--container` searches the whole hierarchy.
pub fn id(dir: &Scratch, number: u8) -> String {
    let unique = dir.as_os_str().as_encoded_bytes().iter().rev().take(6);
    let id: String = [number].iter().chain(unique).map(|byte| format!("{byte:02x}")).collect();
    format!("{id:0<64}")
}

fn state(file: &str, content: serde_json::Value) {
    fs::create_dir_all(Path::new(file).parent().unwrap()).unwrap();
    fs::write(file, content.to_string()).unwrap();
}

pub fn docker(id: &str, name: &str) -> String {
    let config = json!({"ID": id, "Name": format!("/{name}"), "State": {"Running": true}});
    state(&format!("/var/lib/docker/containers/{id}/config.v2.json"), config);
    format!("system.slice/docker-{id}.scope")
}

/// The steps that start a container on a new overlay.
pub fn start(dir: &Scratch, root: &str, cgroups: &Cgroups, cgroup: &str) -> String {
    dir.dir(format!("{root}.lower/data"));
    format!("{}; unshare; fork; pivot {}", cgroups.enter(cgroup), overlay(dir, root).display())
}

/// The same, with `source` as a volume at `/data`.
pub fn with_volume(start: &str, source: &Path) -> String {
    let (before, root) = start.rsplit_once("pivot ").unwrap();
    format!("{before}bind {} {root}/data; pivot {root}", source.display())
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

#[test]
fn path_counts_a_volume_by_every_name_under_one_hostpath() {
    needs!(Root);
    isolated(|dir| {
        without_runtimes();
        let (cgroups, volume) = (Cgroups::of(dir), dir.dir("volumes/shared/_data"));
        let container = |number, name, source: &Path| {
            with_volume(&start(dir, name, &cgroups, &docker(&id(dir, number), name)), source)
        };
        let db = format!(
            "{}; pause; open /data/f; write 1; open /own; write 64",
            container(1, "db", &volume)
        );
        let db = Process::paused(&mut steps(&db));
        let recorders =
            [volume.to_str().unwrap(), "[db]/data"].map(|it| Recorder::start(&["--path", it]));

        db.finish().succeeded();
        // All of these mounts are made during the capture, and the names come before any open.
        let web = container(2, "web", &volume);
        run(&mut steps(&format!("{web}; mkdir /data/d; fail stat /none; open /data/f; write 2")));
        // `mount` would try to make the directory too, which on arm64 is one more `mkdirat`.
        let flags = rustix::mount::MountFlags::empty();
        rustix::mount::mount("tmpfs", volume.join("d"), "tmpfs", flags, c"").unwrap();
        let inner = container(3, "inner", &volume.join("d"));
        run(&mut steps(&format!("{inner}; open /data/g; write 4; unlink /data/g")));
        let other = container(4, "other", &dir.dir("volumes/shared/_data2"));
        run(&mut steps(&format!("{other}; open /data/f; write 64; unlink /data/f")));
        prepare(dir, "$W steps 'mkdir b; bind volumes/shared b; open b/_data/f; write 8'");

        for recorder in recorders {
            let rows = recorder.stop().by("path,hostpath,volume,syscall");
            let each = |syscall| {
                let rows = rows.with("syscall", syscall);
                Vec::from_iter(rows.values("path").into_iter().map(|path| {
                    let row = rows.on(&path);
                    let [host, name] = ["hostpath", "volume"].map(|it| row.only().text(it));
                    let line = format!("{path} {host} {name}");
                    line.replace(volume.to_str().unwrap(), "V").replace(dir.to_str().unwrap(), "")
                }))
            };
            let writes = [
                "/b/_data/f V/f ",
                "[db]/data/f V/f shared",
                "[inner]/data/g V/d/g shared",
                "[web]/data/f V/f shared",
            ];
            assert_eq!((each("write"), rows.written()), (writes.map(String::from).into(), 15));
            assert_eq!(each("mkdirat"), ["[web]/data/d V/d shared"]);
            assert_eq!(each("unlinkat"), ["[inner]/data/g V/d/g shared"]);
            assert_eq!(rows.on("[web]/none").count(), 0);
        }
    });
}

#[test]
fn a_container_and_a_cgroup_are_awaited_and_followed_through_restarts() {
    needs!(Root);
    isolated(|dir| {
        without_runtimes();
        let cgroups = Cgroups::of(dir);
        let unit = format!("{}/db.slice/x.service", cgroups.name);
        let name = format!("db{}", &id(dir, 0)[..14]);
        let job = |number: u8, name: &str, then: &str| {
            let start =
                start(dir, &format!("root{number}"), &cgroups, &docker(&id(dir, number), name));
            steps(&format!("{start}; {then}; open /data/f; write {number}"))
        };
        let awaiting = [["--container", &name, "--wait"], ["--cgroup", &unit, "--wait"]];
        let [awaits_container, awaits_unit] = awaiting.map(|scope| Recorder::start(&scope));
        let first = Process::paused(&mut job(1, &name, "pause"));
        let follows = Recorder::start(&["--container", &name]);
        first.finish().succeeded();
        // Each of these has ended long before iortop hears of its cgroup.
        run(&mut job(2, &name, ""));
        run(&mut job(4, "web", ""));
        for (cgroup, bytes) in [("x.service", 8), ("x.service", 16), ("x.service2", 32)] {
            let cgroup = format!("db.slice/{cgroup}");
            prepare(
                dir,
                &format!("$W steps '{}; open unit; write {bytes}'", cgroups.enter(&cgroup)),
            );
            fs::remove_dir(cgroups.dir.join(cgroup)).unwrap();
        }

        for recording in [awaits_container, follows].map(Recorder::stop) {
            let rows = recording.by("container");
            assert_eq!((rows.only().text("container"), rows.written()), (name.clone(), 3));
            assert!(!notes(&recording.report()).contains("missed"));
        }
        let rows = awaits_unit.stop().by("path");
        assert_eq!((written(&rows, dir), rows.written()), ("unit=24".into(), 24));
    });
}
