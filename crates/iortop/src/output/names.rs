//! The names that iortop makes up.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

const SNAPSHOT: &str = ".ior.zst";

/// `HOST-NAME-2026-12-25_14-03-59.ior.zst`, for now. The name defaults to `default`.
pub fn snapshot_name(name: Option<&str>) -> PathBuf {
    stamped_name(name.unwrap_or("default"), SNAPSHOT)
}

/// The host, `name` and the local time, then `ending`, which includes its dot.
pub fn stamped_name(name: &str, ending: &str) -> PathBuf {
    let system = rustix::system::uname();
    let host = system.nodename().to_string_lossy();
    let host = host.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "_");
    format!("{host}-{name}-{}{ending}", jiff::Zoned::now().strftime("%Y-%m-%d_%H-%M-%S")).into()
}

/// `name` for the number 1; after that, `name` with the number before its ending.
pub fn numbered(name: &OsStr, number: u32) -> OsString {
    if number == 1 {
        return name.to_owned();
    }
    let name = name.as_bytes();
    let dot = name.iter().rposition(|byte| *byte == b'.').filter(|dot| *dot > 0);
    let stem = name.strip_suffix(SNAPSHOT.as_bytes()).map(<[u8]>::len).or(dot);
    let (stem, ending) = name.split_at(stem.unwrap_or(name.len()));
    OsString::from_vec([stem, format!(".{number}").as_bytes(), ending].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_goes_before_the_ending() {
        for (name, second) in [
            ("db1.example-x.ior.zst", "db1.example-x.2.ior.zst"),
            ("a.ior.zst.partial", "a.ior.zst.2.partial"),
            ("graph.svg", "graph.2.svg"),
            (".plain", ".plain.2"),
        ] {
            assert_eq!(numbered(name.as_ref(), 1), name);
            assert_eq!(numbered(name.as_ref(), 2), second);
        }
    }
}
