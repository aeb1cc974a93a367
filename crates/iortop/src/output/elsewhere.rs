//! Another place for a file that could not be written.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use iortop_formats::snapshot::SavedView;
use iortop_profile::error::Result;
use iortop_profile::model::Profile;

use super::file::write;
use super::names::snapshot_name;
use super::target::Target;
use super::writer::{Medium, Stalled, Writer, on_filesystem};
use crate::caller::home;

/// The same name in a directory that can be written, on another filesystem if there is one.
pub fn place_elsewhere(failed: &Path) -> PathBuf {
    let failed = std::path::absolute(failed).unwrap_or_default();
    let name = failed.file_name().filter(|name| *name != "-");
    let name = name.map_or_else(|| snapshot_name(None), PathBuf::from);
    let bad_device = failed.parent().and_then(|dir| briefly(dir, device));
    let places = [Some(env::temp_dir()), home(), Some("/var/tmp".into()), Some("/dev/shm".into())];
    let mut places: Vec<_> = places.into_iter().flatten().collect();
    places.retain(|dir| Some(&**dir) != failed.parent());
    places.sort_by_cached_key(|dir| briefly(dir, device).is_none_or(|it| Some(it) == bad_device));
    let usable =
        places.iter().map(|dir| dir.join(&name)).find(|path| briefly(path, try_out).is_some());
    usable.unwrap_or_else(|| env::temp_dir().join(name))
}

/// Saves a snapshot whose output has stalled, and returns where.
pub fn rescue(stalled: &Stalled, profile: Profile) -> Result<PathBuf> {
    match stalled.medium {
        Medium::Filesystem => save_elsewhere(&stalled.path, profile),
        Medium::Stream => save(env::temp_dir().join(snapshot_name(None)), profile),
    }
}

/// Saves a snapshot that cannot be written to `failed`, and returns where.
pub fn save_elsewhere(failed: &Path, profile: Profile) -> Result<PathBuf> {
    save(place_elsewhere(failed), profile)
}

fn save(path: PathBuf, profile: Profile) -> Result<PathBuf> {
    let target = Target::Fresh(path);
    let save = move || {
        write(&target, |out| {
            Ok(iortop_formats::snapshot::write_snapshot(out, &profile, &SavedView::new())?)
        })
    };
    Writer::spawn(save).wait()?
}

/// A place that is slow to answer is no better than the one that failed.
fn briefly<T: Send + 'static>(path: &Path, ask: fn(&Path) -> Option<T>) -> Option<T> {
    let path = path.to_owned();
    Writer::spawn(move || ask(&path)).with_patience(Duration::from_secs(1)).wait().ok()?
}

fn device(dir: &Path) -> Option<u64> {
    on_filesystem(dir, || dir.metadata()).ok().map(|dir| dir.dev())
}

fn try_out(file: &Path) -> Option<()> {
    let dir = file.parent()?;
    let disk = on_filesystem(dir, || Ok(rustix::fs::statvfs(dir)?)).ok()?;
    (disk.f_bavail > 0 && Target::Fresh(file.to_owned()).check().is_ok()).then_some(())
}
