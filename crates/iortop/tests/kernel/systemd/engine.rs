//! Docker, Podman and containerd, with images that come from no registry.

use std::fmt;
use std::process::Command;
use std::sync::Once;

use super::machine::sh;
use crate::support::shell;

pub const IORTOP: &str = concat!("localhost/iortop:", env!("CARGO_PKG_VERSION"));
/// BusyBox alone. Its user 34, whom the host calls `backup`, has no name.
const BUSYBOX: &str = "localhost/busybox:1";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Docker,
    Podman,
    Containerd,
}

/// Its command.
impl fmt::Display for Engine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Docker => "docker",
            Self::Podman => "podman",
            Self::Containerd => "ctr",
        })
    }
}

/// Gives each engine both images.
pub fn load_images() {
    static LOADED: Once = Once::new();
    LOADED.call_once(|| {
        sh(&format!(
            "cd $(mktemp -d); mkdir bin; cp /usr/local/bin/busybox bin
            for name in sh dd sleep; do ln -s busybox bin/$name; done
            tar -c bin | docker import - {BUSYBOX}; docker save -o busybox.tar {BUSYBOX}
            docker load -i /guest/packages/iortop.tar
            for image in busybox.tar /guest/packages/iortop.tar; do
                podman load -i $image; ctr image import $image
            done"
        ));
    });
}

impl Engine {
    pub const ALL: [Self; 3] = [Self::Docker, Self::Podman, Self::Containerd];

    /// The option that shows the host's directory `source` at `target`.
    pub fn volume(self, source: &str, target: &str) -> String {
        match self {
            Self::Docker | Self::Podman => format!("--volume {source}:{target}"),
            Self::Containerd => {
                format!("--mount type=bind,src={source},dst={target},options=rbind:rw")
            }
        }
    }

    pub fn host_pids(self) -> &'static str {
        match self {
            Self::Docker | Self::Podman => "--pid=host",
            Self::Containerd => "--with-ns pid:/proc/1/ns/pid",
        }
    }

    fn run_line(self, name: &str, options: &str, image: &str) -> String {
        load_images();
        match self {
            Self::Docker | Self::Podman => {
                format!("{self} run --network none --name {name} {options} {image}")
            }
            Self::Containerd => format!("ctr run {options} {image} {name}"),
        }
    }

    /// Runs a command in a new container of BusyBox, and waits for it unless `options` has `-d`.
    pub fn run(self, name: &str, options: &str, command: &str) {
        sh(&format!("{} {command}", self.run_line(name, options, BUSYBOX)));
    }

    /// Starts a container of BusyBox that does nothing.
    pub fn start_idle(self, name: &'static str, options: &str) -> Container {
        // Without a detached task's streams, `ctr` would hold those of the test open.
        let quiet = if self == Self::Containerd { "--null-io" } else { "" };
        self.run(name, &format!("-d {quiet} {options}"), "sleep 9999");
        Container { engine: self, name }
    }

    /// iortop in a container of its own image. Arguments that are added go to it.
    pub fn iortop(self, options: &str) -> Command {
        let line = self.run_line("iortop-$$", &format!("--rm {options}"), IORTOP);
        // `ctr` takes a whole command line, in place of the image's entry point.
        let program = if self == Self::Containerd { "iortop" } else { "" };
        let mut command = shell(&format!(r#"exec {line} {program} "$@""#));
        command.arg("sh");
        command
    }
}

/// A running container, which is removed when this is dropped.
pub struct Container {
    engine: Engine,
    name: &'static str,
}

impl Container {
    pub fn exec(&self, command: &str) {
        let Self { engine, name } = self;
        sh(&match engine {
            Engine::Docker | Engine::Podman => format!("{engine} exec {name} {command}"),
            Engine::Containerd => format!("ctr task exec --exec-id $$ {name} {command}"),
        });
    }

    pub fn restart(&self) {
        let Self { engine, name } = self;
        sh(&match engine {
            Engine::Docker | Engine::Podman => format!("{engine} restart -t 0 {name}"),
            Engine::Containerd => {
                format!("ctr task rm -f {name}; ctr task start -d --null-io {name}")
            }
        });
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        let Self { engine, name } = self;
        let removal = match engine {
            Engine::Docker => format!("docker rm -f {name}"),
            Engine::Podman => format!("podman rm -f -t 0 {name}"),
            Engine::Containerd => format!("ctr task rm -f {name}; ctr container rm {name}"),
        };
        let _ = shell(&removal).output();
    }
}
