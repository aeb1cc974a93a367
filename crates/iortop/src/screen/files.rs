//! Writing what the user asked to keep.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use iortop_formats::{ExportFormat, TraceFormat, TraceWriter};
use iortop_profile::{Profile, Query};
use iortop_tui::{Content, Export, Keep};

use crate::caller::{Caller, as_caller};
use crate::commands::export::explain;
use crate::message::{quoted, shown};
use crate::output::{self, Target};

/// A file that could not be written.
pub struct Failure {
    pub content: Content,
    pub why: String,
    pub elsewhere: String,
}

fn home() -> Option<PathBuf> {
    Caller::get()
        .and_then(|caller| caller.home.clone())
        .or_else(|| env::var_os("HOME"))
        .map(PathBuf::from)
}

/// A name that is typed on the screen never replaces a file, as nothing there asks "are you sure?".
fn target(keep: &Keep, output: Option<&Path>) -> Target {
    let Some(typed) = &keep.path else {
        return output.map_or_else(
            || Target::Fresh(output::snapshot_name(None)),
            |path| Target::Named(path.into()),
        );
    };
    let path = typed
        .strip_prefix("~")
        .ok()
        .zip(home())
        .map_or(typed.clone(), |(rest, home)| home.join(rest));
    match keep.content {
        Content::Snapshot { .. } if path.is_dir() => {
            Target::Fresh(path.join(output::snapshot_name(None)))
        }
        _ => Target::Fresh(path),
    }
}

/// The same name in a directory that can be written, on another filesystem if there is one.
fn elsewhere(failed: &Path) -> PathBuf {
    let failed = std::path::absolute(failed).unwrap_or_default();
    let device = |dir: &Path| as_caller(|| dir.metadata()).map(|dir| dir.dev()).ok();
    let name = failed.file_name().map_or_else(|| output::snapshot_name(None), PathBuf::from);
    let places = [Some(env::temp_dir()), home(), Some("/var/tmp".into()), Some("/dev/shm".into())];
    let usable = places.into_iter().flatten().filter(|dir| {
        let has_room = rustix::fs::statvfs(dir).is_ok_and(|disk| disk.f_bavail > 0);
        Some(&**dir) != failed.parent()
            && has_room
            && Target::Fresh(dir.join(&name)).check().is_ok()
    });
    let full = failed.parent().and_then(device);
    usable.min_by_key(|dir| device(dir) == full).unwrap_or_else(env::temp_dir).join(name)
}

fn export(target: &Target, export: &Export) -> Result<PathBuf> {
    let Export { profile, query, metric, top, calls, text } = export;
    let path = target.path();
    if path.extension().is_some_and(|ending| ending == "txt") {
        return output::write(target, |out| Ok(out.write_all(text.as_bytes())?));
    }
    if let (Some(calls), Some(format), [first, ..]) =
        (calls, TraceFormat::of_path(path), profile.segments())
    {
        return output::write(target, |out| {
            let mut writer = TraceWriter::new(out, format, first.source())?;
            calls.iter().try_for_each(|call| writer.write(call))?;
            Ok(writer.finish(0).map(drop)?)
        });
    }
    let Some(format) = ExportFormat::of_path(path) else {
        bail!(
            "the ending of {} names no format; use .csv .jsonl .parquet .svg .html .folded .pprof or .txt",
            shown(path)
        );
    };
    let Query { by, filter, span } = query.clone();
    let export = iortop_formats::Export {
        format,
        by,
        metric: Some(*metric),
        filter,
        span,
        top: *top,
        template: None,
    };
    output::write(target, |out| iortop_formats::export(out, profile, &export).map_err(explain))
}

/// Writes the file, and says what to do with it. `whole` is all that has been captured, and `output`
/// the place that `-o` gave.
pub fn write(keep: Keep, whole: &Profile, output: Option<&Path>) -> Result<String, Box<Failure>> {
    let target = target(&keep, output);
    let written = match &keep.content {
        Content::Snapshot { frozen, view } => {
            let profile = frozen.as_deref().unwrap_or(whole);
            let path = output::write(&target, |out| {
                Ok(iortop_formats::write_snapshot(out, profile, view)?)
            });
            path.map(|path| format!("saved; open it with: iortop --replay {}", quoted(path)))
        }
        Content::Export(what) => {
            export(&target, what).map(|path| format!("exported to {}", quoted(path)))
        }
    };
    written.map_err(|error| {
        let why = format!("{error:#}");
        // Only the system's refusals come with a remedy, and only for those is the place at fault.
        let (why, elsewhere) = match why.split_once("\n  try:") {
            Some((why, _)) if why.starts_with("cannot write") => {
                (why.to_owned(), elsewhere(target.path()))
            }
            _ => (why, target.path().to_owned()),
        };
        let elsewhere = elsewhere.to_string_lossy().replace(char::is_control, "_");
        Box::new(Failure { content: keep.content, why, elsewhere })
    })
}
