//! The names that container runtimes keep on disk. Nothing but names is taken from their files.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::machine::untrusted;

const LARGEST_FILE: u64 = 16 << 20;
/// Kubernetes allows 381 bytes in a namespace, a pod and a container together.
const LONGEST_NAME: usize = 512;
/// A user can fill the directories of a rootless runtime.
const MOST_ENTRIES: usize = 10_000;

const CONTAINERD_TASKS: [&str; 2] = [
    "/run/containerd/io.containerd.runtime.v2.task",
    "/run/k3s/containerd/io.containerd.runtime.v2.task",
];

/// The state files below one root directory.
#[derive(Clone, Debug)]
pub(super) struct State {
    pub root: PathBuf,
}

impl Default for State {
    fn default() -> Self {
        Self { root: "/".into() }
    }
}

impl State {
    /// The name of a container of the system's runtimes, or of the rootless ones of `owner`.
    pub fn name(&self, id: &str, owner: Option<u32>) -> Option<String> {
        let data = owner.and_then(|uid| self.home(uid)).map(|home| home.join(".local/share"));
        self.docker(id, data.as_deref())
            .or_else(|| self.containerd(id))
            .or_else(|| self.storage(id, owner, data.as_deref()))
            .or_else(|| self.kubelet(id))
            .filter(|name| (1..=LONGEST_NAME).contains(&name.len()))
    }

    /// `ctr` lets the user choose the id, and uses it for the cgroup as it is.
    pub fn is_containerd_task(&self, namespace: &str, id: &str) -> bool {
        CONTAINERD_TASKS.iter().any(|tasks| self.at(tasks).join(namespace).join(id).is_dir())
    }

    fn docker(&self, id: &str, user_data: Option<&Path>) -> Option<String> {
        let daemon = json::<DockerDaemon>(&self.at("/etc/docker/daemon.json"));
        let roots = [
            daemon.map(|daemon| self.at(&daemon.data_root)),
            Some(self.at("/var/lib/docker")),
            Some(self.at("/var/snap/docker/common/var-lib-docker")),
            user_data.map(|data| data.join("docker")),
        ];
        let container: DockerContainer = (roots.into_iter().flatten())
            .find_map(|root| json(&root.join("containers").join(id).join("config.v2.json")))?;
        let labels = container.config.and_then(|config| config.labels);
        (labels.and_then(Labels::name))
            .or_else(|| Some(container.name.trim_start_matches('/').to_owned()))
    }

    fn containerd(&self, id: &str) -> Option<String> {
        let mut namespaces = CONTAINERD_TASKS.iter().flat_map(|tasks| entries(&self.at(tasks)));
        namespaces.find_map(|namespace| bundle(&namespace.join(id)))
    }

    /// Podman and CRI-O share containers/storage, which has a directory for each storage driver.
    fn storage(&self, id: &str, owner: Option<u32>, user_data: Option<&Path>) -> Option<String> {
        let roots = [
            Some(self.at("/run/containers/storage")),
            self.configured_storage(),
            Some(self.at("/var/lib/containers/storage")),
            owner.map(|uid| self.at(&format!("/run/user/{uid}/containers"))),
            user_data.map(|data| data.join("containers/storage")),
        ];
        let listed = |list: PathBuf| {
            let mut containers = json::<Vec<StoredContainer>>(&list)?.into_iter();
            containers.find(|container| container.id == id)?.names?.into_iter().next()
        };
        (roots.iter().flatten().flat_map(|root| entries(root)))
            .filter(|driver| driver.as_os_str().as_encoded_bytes().ends_with(b"-containers"))
            .find_map(|driver| {
                bundle(&driver.join(id).join("userdata"))
                    .or_else(|| listed(driver.join("containers.json")))
                    .or_else(|| listed(driver.join("volatile-containers.json")))
            })
    }

    fn configured_storage(&self) -> Option<PathBuf> {
        text(&self.at("/etc/containers/storage.conf"))?.lines().find_map(|line| {
            let (key, value) = line.split_once('=')?;
            let path = value.split(['"', '\'']).nth(1)?;
            (key.trim() == "graphroot").then(|| self.at(path))
        })
    }

    /// Whatever the runtime, the kubelet links each log as `POD_NAMESPACE_CONTAINER-ID.log`.
    fn kubelet(&self, id: &str) -> Option<String> {
        let ending = format!("-{id}.log");
        entries(&self.at("/var/log/containers")).find_map(|link| {
            let (pod, rest) = link.file_name()?.to_str()?.strip_suffix(&ending)?.split_once('_')?;
            let (namespace, container) = rest.split_once('_')?;
            Some(format!("{namespace}/{pod}/{container}"))
        })
    }

    fn home(&self, uid: u32) -> Option<PathBuf> {
        text(&self.at("/etc/passwd"))?.lines().find_map(|line| {
            let mut fields = line.split(':');
            let (found, home) = (fields.nth(2)?, fields.nth(2)?);
            (found.parse() == Ok(uid)).then(|| self.at(home))
        })
    }

    fn at(&self, path: &str) -> PathBuf {
        self.root.join(path.trim_start_matches('/'))
    }
}

#[derive(Deserialize)]
struct DockerDaemon {
    #[serde(rename = "data-root")]
    data_root: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DockerContainer {
    name: String,
    config: Option<DockerConfig>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DockerConfig {
    labels: Option<Labels>,
}

#[derive(Deserialize)]
struct StoredContainer {
    id: String,
    names: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Bundle {
    annotations: Labels,
}

/// CRI-O and cri-dockerd pass on the kubelet's labels; containerd has keys of its own.
#[derive(Deserialize)]
struct Labels {
    #[serde(rename = "io.kubernetes.pod.namespace")]
    namespace: Option<String>,
    #[serde(rename = "io.kubernetes.pod.name")]
    pod: Option<String>,
    #[serde(rename = "io.kubernetes.container.name")]
    container: Option<String>,
    #[serde(rename = "io.kubernetes.cri.sandbox-namespace")]
    cri_namespace: Option<String>,
    #[serde(rename = "io.kubernetes.cri.sandbox-name")]
    cri_pod: Option<String>,
    #[serde(rename = "io.kubernetes.cri.container-name")]
    cri_container: Option<String>,
    #[serde(rename = "nerdctl/name")]
    nerdctl: Option<String>,
}

impl Labels {
    fn name(self) -> Option<String> {
        let pod = self.cri_namespace.or(self.namespace).zip(self.cri_pod.or(self.pod));
        let Some((namespace, pod)) = pod else { return self.nerdctl };
        // Kubernetes calls the sandbox, which has no name of its own, `POD`.
        let container = self.cri_container.or(self.container).unwrap_or_else(|| "POD".into());
        Some(format!("{namespace}/{pod}/{container}"))
    }
}

/// The name in the annotations of an OCI bundle.
fn bundle(directory: &Path) -> Option<String> {
    json::<Bundle>(&directory.join("config.json"))?.annotations.name()
}

fn json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&untrusted::read(path, LARGEST_FILE)?).ok()
}

fn text(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&untrusted::read(path, LARGEST_FILE)?).into_owned())
}

fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(directory).into_iter().flatten().take(MOST_ENTRIES);
    entries.flatten().map(|entry| entry.path())
}
