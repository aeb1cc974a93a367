//! The container image: the binary and its notices, as an archive of an OCI layout.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::tree::Tree;
use super::{Contents, SUMMARY, VERSION};
use crate::libraries;
use crate::shell::{self, Run};

pub(super) fn build(out: &Path, contents: &Contents) -> Result<PathBuf> {
    let tree = Tree::bare(out, contents, "usr/share/doc/iortop/copyright")?;
    // The released binary has none. That of `cargo xtask vm` may be an ordinary build.
    for library in libraries::of(contents.binary, "/".as_ref())? {
        tree.put_program(library.strip_prefix("/")?, fs::read(&library)?)?;
    }
    // For the output of a command that the screen runs.
    tree.read(&["mkdir", "--mode=1777", "tmp"])?;

    let work = tempfile::tempdir_in(out)?;
    let umoci = |words: &[&str]| shell::command("umoci").args(words).current_dir(&work).run();
    let image = ["--image", "layout:image"];
    umoci(&["init", "--layout", "layout"])?;
    umoci(&[&["new"][..], &image].concat())?;
    let files = tree.path().to_string_lossy();
    umoci(&[&["insert", "--rootless"][..], &image, &[&files, "/"]].concat())?;
    let label = |key, value| format!("--config.label=org.opencontainers.image.{key}={value}");
    let settings = [
        "--no-history",
        "--os=linux",
        &format!("--architecture={}", contents.arch.debian()),
        "--config.entrypoint=iortop",
        "--config.env=PATH=/usr/bin",
        &label("title", "iortop"),
        &label("version", VERSION),
        &label("description", SUMMARY),
    ];
    umoci(&[&["config"][..], &image, &settings].concat())?;
    umoci(&["gc", "--layout", "layout"])?;

    // With `localhost`, every engine gives it the same name, and none asks a public registry for it.
    let layout = work.path().join("layout");
    name(&layout, &format!("localhost/iortop:{VERSION}"))?;
    let archive = out.join(format!("iortop-{VERSION}-{}.oci.tar", contents.arch.machine()));
    let mut tar = shell::command("tar");
    tar.args(["--create", "--sort=name", "--owner=0", "--group=0", "--mode=u=rwX,go=rX", "--file"]);
    tar.arg(&archive).args(["oci-layout", "index.json", "manifest.json", "blobs"]);
    tar.current_dir(layout).run()?;
    Ok(archive)
}

/// Names the layout's one image where each engine looks. Docker, unless it uses containerd's image
/// store, reads only `manifest.json`, which is not part of OCI and points to the same blobs.
fn name(layout: &Path, name: &str) -> Result<()> {
    let read =
        |file: &str| anyhow::Ok(serde_json::from_slice::<Value>(&fs::read(layout.join(file))?)?);
    let blob = |descriptor: &Value| {
        let digest = descriptor["digest"].as_str().context("umoci wrote no digest")?;
        anyhow::Ok(format!("blobs/{}", digest.replace(':', "/")))
    };
    let mut index = read("index.json")?;
    let manifest = read(&blob(&index["manifests"][0])?)?;
    index["manifests"][0]["annotations"] =
        json!({"io.containerd.image.name": name, "org.opencontainers.image.ref.name": name});
    fs::write(layout.join("index.json"), index.to_string())?;
    let (config, layer) = (blob(&manifest["config"])?, blob(&manifest["layers"][0])?);
    let for_docker = json!([{"Config": config, "RepoTags": [name], "Layers": [layer]}]);
    Ok(fs::write(layout.join("manifest.json"), for_docker.to_string())?)
}
