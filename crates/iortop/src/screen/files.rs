//! Writing what the user asked to save or export.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use iortop_formats::export::ExportFormat;
use iortop_formats::trace::{TraceFormat, TraceWriter};
use iortop_profile::error::{Failure, FailureKind, Result};
use iortop_profile::model::Profile;
use iortop_profile::query::Query;
use iortop_profile::{Bytes, build};
use iortop_tui::effect::{Content, Export, WriteRequest};

use crate::budget::flame_beside;
use crate::caller::{home, ownership_note};
use crate::message::{quoted, shown};
use crate::output::{self, Target, Writer};

/// A file that could not be written.
pub struct Unsaved {
    pub asked: Content,
    /// What that came to at the time.
    content: Content,
    pub why: String,
    pub elsewhere: String,
}

/// A name that is typed on the screen never replaces a file, as nothing there asks "are you sure?".
fn target(request: &WriteRequest, output: Option<&Path>) -> Target {
    let Some(typed) = &request.path else {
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
    match request.content {
        Content::Snapshot { .. } if is_directory(&path) => {
            Target::Fresh(path.join(output::snapshot_name(None)))
        }
        _ => Target::Fresh(path),
    }
}

fn is_directory(path: &Path) -> bool {
    output::on_filesystem(path, || path.metadata()).is_ok_and(|file| file.is_dir())
}

fn export(target: &Target, export: &Export) -> Result<PathBuf> {
    let Export { profile, query, metric, top, calls, text, .. } = export;
    let path = target.path();
    if path.extension().is_some_and(|ending| ending == "txt") {
        return output::write(target, |out| Ok(out.write_all(text.as_bytes())?));
    }
    // The bytes of a sleep are unknown, and only its source says so.
    let sources = profile.segments().iter().map(|segment| segment.source());
    let source = sources.min_by_key(|source| !source.is_waits_only());
    if let (Some(calls), Some(format), Some(source)) = (calls, TraceFormat::of_path(path), source) {
        return output::write(target, |out| {
            let mut writer = TraceWriter::new(out, format, source)?;
            calls.iter().try_for_each(|call| writer.write(call))?;
            Ok(writer.finish(0).map(drop)?)
        });
    }
    let Some(format) = ExportFormat::of_path(path) else {
        return Err(Failure::without_remedy(format_args!(
            "the ending of {} names no format; use .csv .jsonl .parquet .svg .html .folded .pprof or .txt",
            shown(path)
        )));
    };
    let Query { by, filter, span, .. } = query.clone();
    let export = build!(iortop_formats::export::Export {
        format,
        by,
        metric: Some(*metric),
        filter,
        span,
        top: *top
    });
    // The screen's own profile and results stay in memory meanwhile.
    let memory = flame_beside(Bytes(profile.memory() as u64));
    let export = export.prepare(Profile::clone(profile), memory)?;
    output::write(target, |out| Ok(export.write(out)?))
}

fn saved(path: PathBuf) -> String {
    let owner = ownership_note().map(|note| format!(" ({note})")).unwrap_or_default();
    format!("saved{owner}; open it with: iortop --replay {}", quoted(path))
}

fn write_to(target: &Target, content: &Content) -> Result<String> {
    match content {
        Content::Snapshot { frozen, view } => {
            let profile = frozen.clone().unwrap_or_default();
            output::write(target, |out| {
                Ok(iortop_formats::snapshot::write_snapshot(out, &profile, view)?)
            })
            .map(saved)
        }
        Content::Export(what) => {
            export(target, what).map(|path| format!("exported to {}", quoted(path)))
        }
        _ => Err(Failure::without_remedy("the screen asked for an unknown kind of file")),
    }
}

/// Writes the file, and says what to do with it. `whole` is all that has been captured, and `output`
/// the place that `-o` gave.
pub fn write(
    request: WriteRequest,
    whole: Profile,
    output: Option<PathBuf>,
) -> Result<String, Box<Unsaved>> {
    let mut settled = request.clone();
    if let Content::Snapshot { frozen, .. } = &mut settled.content {
        frozen.get_or_insert_with(|| Arc::new(whole));
    }
    let content = settled.content.clone();
    let writer = Writer::spawn(move || {
        let target = target(&settled, output.as_deref());
        write_to(&target, &settled.content).map_err(|error| (error, target.path().to_owned()))
    });
    let (failure, path) = match writer.wait() {
        Ok(Ok(message)) => return Ok(message),
        Ok(Err(failed)) => failed,
        Err(stalled) => (Failure::from(&stalled), stalled.path),
    };
    // Where the place is at fault, the offer of another one is the remedy.
    let (why, elsewhere) = match failure.kind {
        FailureKind::Destination => (failure.cause, output::place_elsewhere(&path)),
        _ => (failure.to_string(), path),
    };
    let elsewhere = elsewhere.to_string_lossy().replace(char::is_control, "_");
    Err(Box::new(Unsaved { asked: request.content, content, why, elsewhere }))
}

impl Unsaved {
    /// For when the screen has gone, and nobody can be asked: a snapshot goes to the other place.
    pub fn give_up(self) -> Failure {
        let Self { content, why, elsewhere, .. } = self;
        let error = Failure::new(&why, format!("-o {elsewhere}"));
        if !matches!(content, Content::Snapshot { .. }) {
            return error;
        }
        match Writer::spawn(move || write_to(&Target::Fresh(elsewhere.into()), &content)).wait() {
            Ok(Ok(message)) => Failure::without_remedy(why)
                .with_aftermath(format_args!("elsewhere it was {message}")),
            _ => error,
        }
    }
}
