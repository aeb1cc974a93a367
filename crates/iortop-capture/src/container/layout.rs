//! What the components of a cgroup path say, by the conventions of each runtime.
//!
//! | runtime | cgroupfs driver | systemd driver |
//! |---|---|---|
//! | Docker | `/docker/ID` | `docker-ID.scope` |
//! | Podman | `libpod-ID` | `libpod-ID.scope`, `libpod-payload-ID` |
//! | containerd | `/NAMESPACE/ID`, `…slice:cri-containerd:ID` | `cri-containerd-ID.scope`, `nerdctl-ID.scope` |
//! | CRI-O | `crio-ID` | `crio-ID.scope` |
//! | LXC | `lxc.payload.NAME`, `/lxc/NAME` | |
//! | systemd-nspawn | | `machine-NAME.scope`, `systemd-nspawn@NAME.service` |

use iortop_profile::Name;

const ID_DIGITS: usize = 64;

/// What one component marks the start of.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Mark<'a> {
    /// A container whose name only its runtime knows.
    Id(&'a str),
    /// A container whose name is in the path.
    Machine(Name),
    Unit(&'a str),
}

impl<'a> Mark<'a> {
    pub fn of(parent: &str, component: &'a str) -> Option<Self> {
        if let Some((runtime, id)) = split_id(component) {
            // conmon watches a container from outside, in a cgroup named after it.
            return (!runtime.ends_with("conmon")).then_some(Self::Id(id));
        }
        machine(parent, component)
            .map(Self::Machine)
            .or_else(|| is_unit(component).then_some(Self::Unit(component)))
    }
}

/// The user whose rootless runtime would have made this cgroup.
pub(super) fn owner(components: &[&str]) -> Option<u32> {
    components.iter().find_map(|component| between(component, "user-", ".slice")?.parse().ok())
}

fn split_id(component: &str) -> Option<(&str, &str)> {
    let stem = component.strip_suffix(".scope").unwrap_or(component);
    let (runtime, id) = stem.rsplit_once(['-', ':']).unwrap_or(("", stem));
    let is_id = id.len() == ID_DIGITS && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_id.then_some((runtime, id))
}

fn machine(parent: &str, component: &str) -> Option<Name> {
    let name = between(component, "lxc.payload.", "")
        .or_else(|| matches!(parent, "lxc" | "lxc.payload").then_some(component))
        .or_else(|| between(component, "machine-", ".scope"))
        .or_else(|| between(component, "systemd-nspawn@", ".service"))?;
    // systemd writes a `-` of the name as `\x2d`.
    Some(Name::unescape(name.as_bytes()))
}

/// Login sessions and systemd's own units hold whatever someone started, so they name nothing.
fn is_unit(component: &str) -> bool {
    (component.ends_with(".service") || component.ends_with(".scope"))
        && component != "init.scope"
        && between(component, "session-", ".scope").is_none()
        && between(component, "user@", ".service").is_none()
}

fn between<'a>(text: &'a str, prefix: &str, suffix: &str) -> Option<&'a str> {
    text.strip_prefix(prefix)?.strip_suffix(suffix).filter(|middle| !middle.is_empty())
}
