use std::fs;
use std::path::PathBuf;

use iortop_profile::error::Failure;
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::machine::cgroup::Hierarchy;

const TASKS: &str = "run/containerd/io.containerd.runtime.v2.task";

/// A root directory with state files and a cgroup tree.
struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, path: &str, content: impl ToString) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content.to_string()).unwrap();
    }

    fn docker(&self, id: &str, name: &str) {
        let config = json!({"ID": id, "Name": format!("/{name}"), "Config": {"Labels": null}});
        self.write(&format!("var/lib/docker/containers/{id}/config.v2.json"), config);
    }

    fn pod(&self, id: &str, namespace: &str, pod: &str, container: &str) {
        let annotations = json!({
            "io.kubernetes.cri.sandbox-namespace": namespace,
            "io.kubernetes.cri.sandbox-name": pod,
            "io.kubernetes.cri.container-name": container,
        });
        self.write(
            &format!("{TASKS}/k8s.io/{id}/config.json"),
            json!({"annotations": annotations}),
        );
    }

    fn state(&self) -> State {
        State { root: self.0.path().into() }
    }

    fn containers(&self) -> Containers {
        Containers { state: self.state(), ..Containers::default() }
    }

    /// Empty for none.
    fn name_of(&self, cgroup: &str) -> String {
        self.containers().name_of(cgroup.as_bytes()).unwrap_or_default().to_string()
    }

    fn start(&self, cgroup: &str) -> PathBuf {
        let directory = self.0.path().join("cgroup").join(cgroup);
        fs::create_dir_all(&directory).unwrap();
        directory
    }

    fn find(&self, wanted: &str) -> Result<Vec<PathBuf>, Failure> {
        let hierarchy = Hierarchy { mount: self.start(""), root: "/".into() };
        find::find_in(&hierarchy, &self.state(), wanted, false).map(|found| found.directories)
    }
}

fn id(start: &str) -> String {
    format!("{start:0<64}")
}

#[test]
fn without_state_every_runtimes_container_goes_by_its_short_id() {
    let machine = Machine::new();
    for layout in [
        "/docker/ID",
        "/system.slice/docker-ID.scope",
        "/../docker-ID.scope/init.scope",
        "/system.slice/nerdctl-ID.scope",
        "/libpod_parent/libpod-ID",
        "/machine.slice/libpod-ID.scope/container",
        "/system.slice/web.service/libpod-payload-ID",
        "/kubepods/burstable/pod0f3c/ID",
        "/kubepods.slice/kubepods-pod0f3c.slice/crio-ID.scope",
        "/kubepods.slice/kubepods-pod0f3c.slice/cri-containerd-ID.scope",
        "/system.slice/containerd.service/kubepods-pod0f3c.slice:cri-containerd:ID",
    ] {
        let cgroup = layout.replace("ID", &id("0123456789abcdef"));
        assert_eq!(machine.name_of(&cgroup), "0123456789ab", "{layout}");
    }
}

#[test]
fn machines_and_units_are_named_from_the_path_alone() {
    let machine = Machine::new();
    for (cgroup, name) in [
        ("/lxc.payload.db-1/system.slice/cron.service", "db-1"),
        ("/lxc/101/ns/init.scope", "101"),
        (r"/machine.slice/machine-build\x2dbox.scope/payload", "build-box"),
        ("/machine.slice/systemd-nspawn@sid.service/payload/system.slice/a.service", "sid"),
        (
            "/system.slice/system-postgresql.slice/postgresql@15-main.service",
            "postgresql@15-main.service",
        ),
        ("/system.slice/systemd-udevd.service/udev", "systemd-udevd.service"),
        ("/user.slice/user-7.slice/user@7.service/app.slice/sync.service", "sync.service"),
        ("/user.slice/user-7.slice/user@7.service/init.scope", ""),
        ("/user.slice/user-7.slice/session-3.scope", ""),
        (&format!("/machine.slice/libpod-conmon-{}.scope", id("a")), ""),
        ("/lxc.monitor.db-1", ""),
        ("/", ""),
    ] {
        assert_eq!(machine.name_of(cgroup), name, "{cgroup}");
    }
}

#[test]
fn each_runtimes_state_gives_the_name() {
    let machine = Machine::new();
    let labels = json!({
        "io.kubernetes.pod.namespace": "shop",
        "io.kubernetes.pod.name": "db-0",
        "io.kubernetes.container.name": "pg",
    });
    let sandbox = json!({"io.kubernetes.cri.sandbox-namespace": "shop", "io.kubernetes.cri.sandbox-name": "db-0"});
    let stored = json!([{"id": id("f"), "names": null}, {"id": "ID", "names": ["web"]}]);
    machine.write("etc/passwd", "root:x:0:0::/root:/bin/sh\nann:x:1000:1000::/home/ann:/bin/sh\n");
    machine.write("etc/docker/daemon.json", json!({"data-root": "/data/docker"}));
    machine.write(
        "etc/containers/storage.conf",
        "[storage]\n# graphroot = \"/x\"\ngraphroot = \"/data/pods\"\n",
    );

    let files = [
        ("var/lib/docker/containers/ID/config.v2.json", json!({"Name": "/web"}), "web"),
        ("data/docker/containers/ID/config.v2.json", json!({"Name": "/web"}), "web"),
        (
            "home/ann/.local/share/docker/containers/ID/config.v2.json",
            json!({"Name": "/web"}),
            "web",
        ),
        (
            "var/lib/docker/containers/ID/config.v2.json",
            json!({"Name": "/k8s_pg", "Config": {"Labels": labels}}),
            "shop/db-0/pg",
        ),
        ("TASKS/default/ID/config.json", json!({"annotations": {"nerdctl/name": "web"}}), "web"),
        ("TASKS/k8s.io/ID/config.json", json!({"annotations": sandbox}), "shop/db-0/POD"),
        (
            "run/containers/storage/overlay-containers/ID/userdata/config.json",
            json!({"annotations": labels}),
            "shop/db-0/pg",
        ),
        ("var/lib/containers/storage/overlay-containers/containers.json", stored.clone(), "web"),
        ("data/pods/vfs-containers/volatile-containers.json", stored.clone(), "web"),
        (
            "home/ann/.local/share/containers/storage/overlay-containers/containers.json",
            stored,
            "web",
        ),
        ("var/log/containers/db-0_shop_pg-exporter-ID.log", json!(0), "shop/db-0/pg-exporter"),
    ];
    for (number, (path, content, name)) in files.into_iter().enumerate() {
        let id = id(&format!("{number:02}"));
        let file = path.replace("TASKS", TASKS).replace("ID", &id);
        machine.write(&file, content.to_string().replace("ID", &id));
        let cgroup = format!("/user.slice/user-1000.slice/user@1000.service/any-{id}.scope");
        assert_eq!(machine.name_of(&cgroup), name, "{path}");
    }

    machine.write(&format!("{TASKS}/default/by-ctr/config.json"), "{}");
    assert_eq!(machine.name_of("/default/by-ctr"), "by-ctr");
    assert_eq!(machine.name_of("/default/other"), "");
}

#[test]
fn of_nested_containers_the_innermost_with_a_name_counts() {
    let machine = Machine::new();
    let (node, inner) = (id("a"), id("b"));
    let cgroup = format!("/docker/{node}/kubelet.slice/cri-containerd-{inner}.scope");
    machine.docker(&node, "node");
    assert_eq!(machine.name_of(&cgroup), "node");
    machine.pod(&inner, "shop", "db-0", "pg");
    assert_eq!(machine.name_of(&cgroup), "shop/db-0/pg");
}

#[test]
fn damaged_state_falls_back_to_the_short_id() {
    let machine = Machine::new();
    let file = format!("var/lib/docker/containers/{}/config.v2.json", id("a"));
    let cgroup = format!("/docker/{}", id("a"));
    let too_long = json!({"Name": "n".repeat(10_000)}).to_string();
    let too_deep = format!(r#"{{"Name": "/web", "Config": {}"#, "[".repeat(100_000));
    for content in
        ["", r#"{"Name": "/we"#, r#"{"Name": 7}"#, r#"{"Name": "/"}"#, &too_long, &too_deep]
    {
        machine.write(&file, content);
        assert_eq!(machine.name_of(&cgroup), "a00000000000");
    }
}

#[test]
fn a_name_outlives_its_state_and_the_cache_is_bounded() {
    let machine = Machine::new();
    let mut containers = machine.containers();
    let cgroup = format!("/docker/{}", id("a"));
    machine.docker(&id("a"), "web");
    containers.name_of(cgroup.as_bytes());
    fs::remove_dir_all(machine.0.path().join("var")).unwrap();
    assert_eq!(containers.name_of(cgroup.as_bytes()), Some("web".into()));

    let filler = |n: usize| (n.to_string().as_bytes().into(), Cached { owner: None, retry: None });
    containers.cache.extend((1..MOST_CACHED).map(filler));
    containers.name_of(b"/one.service");
    assert!(containers.cache.len() <= MOST_CACHED);
}

#[test]
fn a_container_is_found_by_name_id_pod_or_unit() {
    let machine = Machine::new();
    machine.docker(&id("ab1"), "web");
    machine.docker(&id("ab2"), "ab1");
    machine.pod(&id("c1"), "shop", "db-0", "pg");
    machine.pod(&id("c2"), "shop", "db-0", "exporter");
    let [web, ab1, pg, exporter] =
        ["ab1", "ab2", "c1", "c2"].map(|n| machine.start(&format!("any/{}", id(n))));
    let cron = machine.start("system.slice/cron.service");
    machine.start(&format!("any/{}/system.slice/cron.service", id("ab1")));

    for (wanted, expected) in [
        ("web", vec![&web]),
        ("ab10", vec![&web]),
        (&id("ab1"), vec![&web]),
        ("ab1", vec![&ab1]),
        ("shop/db-0/pg", vec![&pg]),
        ("pg", vec![&pg]),
        ("shop/db-0", vec![&pg, &exporter]),
        ("db-0", vec![&pg, &exporter]),
        ("cron", vec![&cron]),
        ("cron.service", vec![&cron]),
    ] {
        assert_eq!(machine.find(wanted).unwrap().iter().collect::<Vec<_>>(), expected, "{wanted}");
    }
}

#[test]
fn a_missing_or_ambiguous_container_is_an_error_with_the_candidates() {
    let machine = Machine::new();
    assert!(machine.find("web").unwrap_err().remedy.unwrap().ends_with("no container is running"));

    for (start, name) in [("ab1", "postgres"), ("ab2", "web\u{1b}[2J")] {
        machine.docker(&id(start), name);
        machine.start(&format!("docker/{}", id(start)));
    }
    machine.docker(&id("ab3"), "stopped");

    let missing = machine.find("postgers").unwrap_err();
    assert!(missing.cause.starts_with("there is no running container named postgers"));
    assert_eq!(missing.remedy.unwrap(), "postgres");
    assert_eq!(machine.find("stopped").unwrap_err().remedy.unwrap(), r"postgres, web\x1b[2J");
    assert!(machine.find("").is_err());
    assert_eq!(
        machine.find("ab").unwrap_err().to_string(),
        "2 containers match ab\n  try: one of ab1000000000 (postgres), ab2000000000 (web\\x1b[2J)"
    );
}

#[test]
fn what_was_awaited_is_followed_by_its_name_once_it_has_come() {
    use Belonging::{Inside, Outside, Unknown};
    let machine = Machine::new();
    machine.docker(&id("db1"), "web");
    machine.pod(&id("2"), "shop", "db", "postgres");
    machine.pod(&id("3"), "shop", "db", "backup");
    machine.pod(&id("4"), "test", "db", "postgres");
    let judge = |typed: &str, starts: [&str; 5]| {
        let mut wanted = Wanted::Awaited(typed.into());
        starts.map(|it| wanted.judge_in(&machine.state(), &format!("/docker/{}/x.service", id(it))))
    };
    let starts = ["db1", "2", "3", "4", "5"];
    assert_eq!(judge("db", starts), [Outside, Inside, Inside, Outside, Unknown]);
    assert_eq!(judge("postgres", starts), [Outside, Inside, Outside, Outside, Unknown]);
    assert_eq!(judge("x", starts), [Outside, Outside, Outside, Outside, Unknown]);
    assert_eq!(judge(&id("5")[..12], starts), [Outside, Outside, Outside, Outside, Inside]);
}
