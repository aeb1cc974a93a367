//! `contrib/daemonset.yaml` against the schemas of Kubernetes. The guest with systemd runs its pod.

use std::process::Command;

use crate::assert_has;
use crate::support::{Finished, Process, Scratch, needs};

const VALIDATOR: &str = "kubernetes-validate";
const DAEMONSET: &str = include_str!("../../../../contrib/daemonset.yaml");

fn validate(manifest: &str) -> Finished {
    let dir = Scratch::new();
    let file = dir.file("daemonset.yaml", manifest);
    Process::spawn(Command::new(VALIDATOR).arg("--strict").arg(file)).finish()
}

#[test]
fn it_fits_the_schema_and_names_the_image_of_this_version() {
    needs!(Program(VALIDATOR));
    // A kind that the validator does not know is only a warning.
    assert_has(&validate(DAEMONSET).succeeded().stdout, &["passed for resource daemonset/iortop"]);
    assert_has(DAEMONSET, &[concat!("image: localhost/iortop:", env!("CARGO_PKG_VERSION"), "\n")]);
}

#[test]
fn a_misspelt_key_would_be_noticed() {
    needs!(Program(VALIDATOR));
    let refused = validate(&DAEMONSET.replace("privileged: true", "priviledged: true"));
    assert!(!refused.status.success());
    assert_has(&refused.stdout, &["priviledged"]);
}
