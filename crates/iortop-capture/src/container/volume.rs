//! The name of a volume, from the directories in which the host has it.

use iortop_profile::Name;

/// As much of a pod's uid as stands for a pod whose name is unknown.
const SHORT_UID: usize = 8;

/// `label` is that of the container's root, as in `[shop:db-0:postgres]`. `sources` are the host's paths
/// of what is mounted. Empty if it is no volume.
pub(crate) fn volume_name(label: &[u8], sources: &[Vec<u8>]) -> Name {
    let label = String::from_utf8_lossy(label);
    let pod = match label.trim_matches(['[', ']']).split(':').collect::<Vec<_>>()[..] {
        [namespace, pod, _, ..] => Some(format!("{namespace}/{pod}")),
        _ => None,
    };
    let sources = Vec::from_iter(sources.iter().map(|source| String::from_utf8_lossy(source)));
    let sources = Vec::from_iter(sources.iter().map(|source| Vec::from_iter(source.split('/'))));
    let find = |read: &dyn Fn(&[&str]) -> Option<String>| {
        sources.iter().find_map(|path| (0..path.len()).find_map(|at| read(&path[at..])))
    };
    let claim = |path: &[&str]| match Vec::from_iter(path[0].split('_'))[..] {
        // The local-path provisioner's. The kubelet itself keeps no claim's name on disk.
        [volume, _, claim] if volume.starts_with("pvc-") => {
            Some(format!("{}/{claim}", pod.as_ref()?))
        }
        _ => None,
    };
    let of_runtime = |path: &[&str]| match *path {
        ["pods", uid, "volumes", _, name, ..] | ["pods", uid, "volume-subpaths", name, ..] => {
            Some(format!("{}/{name}", pod.as_deref().or(uid.get(..SHORT_UID))?))
        }
        // Docker's and Podman's, and nerdctl's, which has a namespace.
        ["volumes", name, "_data", ..] | ["volumes", _, name, "_data", ..] => Some(name.into()),
        _ => None,
    };
    find(&claim).or_else(|| find(&of_runtime)).unwrap_or_default().as_str().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_volume_is_named_by_its_pod_and_by_the_best_that_its_directories_tell() {
        let pod = "/var/lib/kubelet/pods/0f1e2d3c-0000-4000-8000-123456789abc";
        let csi = format!("/plugins/x/globalmount {pod}/volumes/kubernetes.io~csi/pvc-77/mount");
        let local = format!("{pod}/volumes/kubernetes.io~local-volume/pvc-7 /opt/pvc-7_shop_data");
        for (label, sources, expected) in [
            ("[shop:db-0:pg]", &*csi, "shop/db-0/pvc-77"),
            ("[shop:db-0:pg:5f2a91c3]", &local, "shop/db-0/data"),
            ("[0123456789ab]", &csi, "0f1e2d3c/pvc-77"),
            ("[shop:db-0:pg]", &format!("{pod}/volume-subpaths/conf/pg/0"), "shop/db-0/conf"),
            ("[shop:db-0:pg]", &format!("{pod}/etc-hosts"), ""),
            ("[db]", "/var/lib/docker/volumes/pgdata/_data/base", "pgdata"),
            ("[db]", "/srv/volumes/a", ""),
        ] {
            let sources = Vec::from_iter(sources.split(' ').map(|it| it.as_bytes().to_vec()));
            assert_eq!(volume_name(label.as_bytes(), &sources), expected.into(), "{label}");
        }
    }
}
