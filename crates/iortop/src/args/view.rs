//! VIEW: the options that say which part of a profile to show, and how.

use std::str::FromStr;

use iortop_profile::error::{Failure, Result};
use iortop_profile::model::{Field, Metric, Profile};
use iortop_profile::query::{Filter, Query};
use iortop_profile::{Span, build};
use unicode_width::UnicodeWidthStr;

use super::values::{self, Choice};
use super::window::Window;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "View")]
pub struct View {
    /// Group by these fields; in a flame graph, its levels from the root
    #[arg(long, value_name = "FIELD,...", value_delimiter = ',')]
    #[arg(value_parser = Choice::<Field>::of(Field::ALL.iter().copied().map(Field::name)))]
    by: Vec<Field>,

    /// Sort rows and size frames by this [default: time]
    #[arg(long, value_parser = Choice::<Metric>::of(Metric::ALL.iter().copied().map(Metric::name)))]
    pub metric: Option<Metric>,

    /// Keep only the calls that match, as in 'comm=postgres path=/var/lib !op=stat'
    ///
    /// Terms are separated by spaces and must all hold. A bare word is part of a path or a comm.
    /// FIELD=a,b and FIELD!=a compare, FIELD~REGEX searches, and `errors` keeps failed calls. A
    /// leading ! turns a term round. path= takes globs, and a directory stands for all below it.
    #[arg(long, value_name = "EXPR")]
    pub filter: Option<FilterText>,

    #[command(flatten)]
    pub window: Window,

    /// Keep only the N largest rows
    #[arg(long, value_name = "N", value_parser = values::top)]
    pub top: Option<usize>,
}

impl View {
    /// The fields of `--by`, each once.
    pub fn by(&self) -> Vec<Field> {
        let first = |(at, field): &(usize, &Field)| !self.by[..*at].contains(field);
        self.by.iter().enumerate().filter(first).map(|(_, field)| *field).collect()
    }

    /// `--metric`, or else the usual one for `profile`.
    pub fn metric_for(&self, profile: &Profile) -> Result<Metric> {
        let metric = self.metric.unwrap_or_else(|| profile.flame_defaults().1);
        if self.metric.is_none() || profile.records_metric(metric) {
            return Ok(metric);
        }
        let known = Metric::ALL.iter().copied().filter(|&metric| profile.records_metric(metric));
        let known: Vec<_> = known.map(Metric::name).collect();
        let remedy = format!("--metric with {}", known.join(", "));
        Err(Failure::new(format!("the metric {metric} is not in this data"), remedy))
    }

    pub fn query(&self, span: Option<Span>) -> Result<Query> {
        let filter = self.filter.as_ref().map(|given| given.0.clone()).unwrap_or_default();
        if filter.is_per_call() {
            let cause = "latency, bytes, fd and ret pick single calls, and a recording holds sums";
            return Err(Failure::usage(
                cause,
                "`iortop trace --filter`, or --metric max to see slow files",
            ));
        }
        Ok(build!(Query { by: self.by(), filter, span }))
    }
}

/// A filter whose mistakes are pointed out in the text that was given.
#[derive(Clone, Debug)]
pub struct FilterText(pub Filter);

impl FromStr for FilterText {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let filter = Filter::parse(text).map_err(|error| {
            let inert = |part: &str| part.replace(char::is_control, " ");
            let width = |part: Option<&str>| inert(part.unwrap_or_default()).width();
            let indent = " ".repeat(width(text.get(..error.at.start)));
            let marks = "^".repeat(width(text.get(error.at.clone())).max(1));
            format!("{error}\n\n  {}\n  {indent}{marks}", inert(text))
        })?;
        Ok(Self(filter))
    }
}
