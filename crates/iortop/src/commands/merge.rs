//! `iortop merge`

use std::path::PathBuf;

use iortop_profile::Detail;
use iortop_profile::error::Result;

use crate::args::Common;
use crate::load::Loaded;
use crate::message::warn;
use crate::output::{self, Target};

/// Join recordings into one snapshot
///
/// They may come from different hosts and times. Where two snapshots of one capture overlap, the
/// overlap counts once. This also turns an import or a .partial file into an ordinary snapshot.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  iortop merge hosts/*.ior.zst -o fleet.ior.zst")]
pub struct Args {
    /// Snapshots or imports; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The snapshot to write; - is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: &Args, common: Common) -> Result<()> {
    let target = Target::of(Some(&args.output));
    target.require_binary("a snapshot")?;
    target.warn_unless_snapshot();
    target.check()?;
    let Loaded { profile, view, .. } = Loaded::read(&args.files, common.budget().profile())?;
    if profile.segments().iter().any(|segment| segment.detail() > Detail::Whole) {
        warn("some detail is folded, and the totals are exact; a larger --max-memory folds less");
    }
    output::write(&target, |out| {
        Ok(iortop_formats::snapshot::write_snapshot(out, &profile, &view)?)
    })?;
    Ok(())
}
