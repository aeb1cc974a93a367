//! d3-flame-graph's JSON, in perf's shape: each value is the frame's own.

use std::io::{self, Write};

use iortop_profile::Name;
use memchr::memmem;
use serde::Serialize;

use super::error::{ExportError, FRAMES_MARK};
use super::resolved::ResolvedExport;
use crate::flame::Flame;

const OPTIONS_MARK: &str = "/** @options_json **/";

pub(super) fn write(
    out: &mut dyn Write,
    export: &ResolvedExport<'_>,
    flame: &Flame<'_>,
) -> Result<(), ExportError> {
    frames(out, export, flame)?;
    Ok(writeln!(out)?)
}

fn frames(out: &mut dyn Write, export: &ResolvedExport<'_>, flame: &Flame<'_>) -> io::Result<()> {
    out.write_all(br#"{"n":"all","l":"root","v":0,"c":["#)?;
    let mut open = 0;
    let weighed = flame.frames.iter().zip(flame.totals(export.metric));
    for (frame, _) in weighed.filter(|&(_, total)| total > 0) {
        if open > frame.depth() {
            write!(out, "{},", "]}".repeat(open - frame.depth()))?;
        }
        open = frame.depth() + 1;
        let library = if frame.label().ends_with(b"_[k]") { "kernel" } else { "" };
        let name = script_safe(&Name::escape(frame.label(), |_| false))?;
        write!(out, r#"{{"n":{name},"l":"{library}","v":{},"c":["#, frame.own(export.metric))?;
    }
    out.write_all("]}".repeat(open + 1).as_bytes())
}

pub(super) fn fill_template(
    out: &mut dyn Write,
    export: &ResolvedExport<'_>,
    flame: &Flame<'_>,
) -> Result<(), ExportError> {
    let page = export.options.template.as_deref().unwrap_or_default();
    let find = |mark: &'static str| memmem::find_iter(page, mark).map(move |at| (at, mark));
    let mut marks: Vec<_> = find(FRAMES_MARK).collect();
    if marks.is_empty() {
        return Err(ExportError::NoMark);
    }
    marks.extend(find(OPTIONS_MARK));
    marks.sort_unstable();
    let context = [vec![export.title()], export.context(), export.notes(flame)].concat().join("\n");
    let options = serde_json::json!({ "colorscheme": "blue-green", "context": context });
    // One pass, so that a name that looks like a mark stays a name.
    let mut done = 0;
    for (at, mark) in marks {
        let Some(before) = page.get(done..at) else { continue };
        out.write_all(before)?;
        match mark {
            FRAMES_MARK => frames(out, export, flame)?,
            _ => out.write_all(script_safe(&options)?.as_bytes())?,
        }
        done = at + mark.len();
    }
    Ok(out.write_all(&page[done..])?)
}

/// JSON that cannot end the `<script>` that it stands in.
pub(super) fn script_safe(value: &impl Serialize) -> io::Result<String> {
    let json = serde_json::to_string(value)?;
    Ok(json.replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026"))
}
