//! `--from` and `--to`: the part of a recording to read.

use std::path::PathBuf;

use iortop_profile::error::{Failure, Result};
use iortop_profile::moment::{EmptyPeriod, Moment, Period};
use iortop_profile::words::date_and_time;
use iortop_profile::{Bytes, Span, build};
use jiff::tz::TimeZone;

use crate::load::{Archive, Loaded};

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Window {
    /// Begin at a duration since the start (90s) or a clock time (14:02, '2026-12-25 14:02:30')
    ///
    /// In a recording of many days, a time of day means the latest one.
    #[arg(long, value_name = "TIME")]
    from: Option<Moment>,

    /// End at this time, given like --from
    #[arg(long, value_name = "TIME")]
    to: Option<Moment>,
}

impl Window {
    pub fn is_given(self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    /// The part of a recording of `whole` that it chooses; `None` for all of it.
    pub fn within(self, whole: Option<Span>) -> Result<Option<Span>> {
        let period = build!(Period { from: self.from, to: self.to });
        self.is_given().then(|| resolve(period, whole, ["--from", "--to"])).transpose()
    }

    /// Reads that part of `paths`, and nothing else.
    pub fn load(self, paths: &[PathBuf], budget: Bytes) -> Result<Loaded> {
        if !self.is_given() {
            return Loaded::read(paths, budget);
        }
        let mut archive = Archive::open(paths, budget)?;
        archive.load(self.within(archive.span())?, budget)
    }
}

/// The part of `whole` that `period` means. `from` and `to` are what messages call its ends.
pub fn resolve(period: Period, whole: Option<Span>, [from, to]: [&str; 2]) -> Result<Span> {
    let Some(whole) = whole else {
        return Err(Failure::new(
            format!("{from} and {to} need times, and this data has none"),
            "leaving them out: only iortop's own recordings have times",
        ));
    };
    let zone = TimeZone::system();
    period.within(whole, &zone).map_err(|empty| match empty {
        EmptyPeriod::Backwards => Failure::usage(
            format!("{to} is not later than {from}"),
            "swapping them; a duration counts from the recording's start in both",
        ),
        _ => {
            let (start, end) = (date_and_time(whole.start, &zone), date_and_time(whole.end, &zone));
            Failure::new(
                format!("{from} and {to} choose no part of the recording"),
                format!("a time within its {}, from {start} to {end}", whole.length()),
            )
        }
    })
}
