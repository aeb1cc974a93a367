//! The results as Markdown. A cell is the median of the rounds, and their range where it is given.

use std::fs;

use super::Results;
use super::rounds::Rounds;
use super::tracer::Tracer;
use super::trial::Own;
use super::workload::Workload;

const RIVALS: [Tracer; 7] = [
    Tracer::Floor,
    Tracer::Iortop,
    Tracer::SwitchFloor,
    Tracer::WaitsOnly,
    Tracer::Bpftrace,
    Tracer::Perf,
    Tracer::Strace,
];
const VARIANTS: [Tracer; 3] = [Tracer::Iortop, Tracer::Preemptible, Tracer::Baseline];

/// A cost below this share of the bare time cannot be told from nothing, so nothing is divided by it.
const NOISE: f64 = 0.03;

/// A heading, and the cell for a workload, if it was measured.
type Column<'a> = (String, Box<dyn Fn(Workload) -> Option<String> + 'a>);

fn column<'a>(heading: &str, cell: impl Fn(Workload) -> Option<String> + 'a) -> Column<'a> {
    (heading.to_owned(), Box::new(cell))
}

pub fn all(results: &Results, rounds: u16) -> String {
    let it = Figures(results);
    let is_call = |workload: Workload| !workload.is_program() && !workload.is_beyond_syscalls();
    let bare = || column("bare", move |w| Some(whole(it.time(w, Tracer::Bare)?.median())));
    let added = |tracer: Tracer| {
        column(tracer.title(), move |w| Some(whole(it.added(w, tracer)?.median())))
    };
    let against = |heading, other| {
        column(heading, move |w| {
            let (base, bare) = (it.added(w, other)?.median(), it.time(w, Tracer::Bare)?.median());
            let ratios = it.added(w, Tracer::Iortop)?.0.iter().map(|added| added / base).collect();
            (is_call(w) && base > NOISE * bare).then(|| Rounds(ratios).ranged())
        })
    };
    let slowdown = |tracer: Tracer| {
        column(tracer.title(), move |w| Some(it.slowdown(w, tracer)?.with_confidence()))
    };
    let own_costs = |tracer: Tracer| {
        let cpu = move |w: Workload| {
            let nanos = it.own(w, tracer, |own| own.cpu_nanos_per_step)?.median();
            Some(if w.is_program() {
                format!("{:.0} ms", nanos / 1e6)
            } else {
                format!("{} ns", whole(nanos))
            })
        };
        let peak = move |w| {
            Some(format!("{:.0} MiB", it.own(w, tracer, |own| own.peak_mebibytes)?.most()))
        };
        let counted = move |w| {
            let wrong = it.own(w, tracer, |own| own.miscount.is_some().into())?.most() > 0.0;
            Some(match (wrong, w.expected(0)) {
                (true, _) => "NO".into(),
                (false, Some(_)) => "exactly".into(),
                (false, None) => "none lost".into(),
            })
        };
        [column("iortop's CPU", cpu), column("its peak memory", peak), column("counted", counted)]
    };
    let cpu_share = |tracer: Tracer| {
        column(tracer.title(), move |w| {
            Some(format!("{:.1} %", it.own(w, tracer, |own| own.cpu_share)?.median() * 100.0))
        })
    };
    let milliseconds = column("bare", move |w| {
        Some(format!("{:.0} ms", it.time(w, Tracer::Bare)?.median() / 1e6))
    });
    let more_rounds = column("rounds of `--waits-only`", move |w| {
        let count = results.get(&(w, Tracer::WaitsOnly))?.len();
        Some(count.to_string())
    });
    let stacks = |w| results.contains_key(&(w, Tracer::Stacks));

    [
        format!("{}. Rounds: {rounds}.\n", machine()),
        it.table("Nanoseconds added", is_call, [bare()].into_iter().chain(RIVALS.map(added))),
        it.table(
            "iortop's cost in proportion",
            |w| !w.is_beyond_syscalls(),
            [against("× the floor", Tracer::Floor), against("× bpftrace", Tracer::Bpftrace)]
                .into_iter()
                .chain(own_costs(Tracer::Iortop)),
        ),
        it.table(
            "Whole programs, × the bare time",
            Workload::is_program,
            [milliseconds]
                .into_iter()
                .chain(RIVALS.map(slowdown))
                .chain([slowdown(Tracer::Baseline), more_rounds]),
        ),
        it.table(
            "iortop's own share of a core, while a program runs",
            Workload::is_program,
            [Tracer::Iortop, Tracer::WaitsOnly].map(cpu_share),
        ),
        it.table(
            "Nanoseconds added, without and with the optional probes",
            |w| w.is_beyond_syscalls() || results.contains_key(&(w, Tracer::Core)),
            [
                bare(),
                added(Tracer::Floor),
                added(Tracer::Core),
                added(Tracer::Iortop),
                added(Tracer::WaitsOnly),
            ],
        ),
        it.table(
            "Nanoseconds added, by other hooks and builds",
            |w| VARIANTS[1..].iter().any(|&tracer| results.contains_key(&(w, tracer))),
            [bare()].into_iter().chain(VARIANTS.map(added)),
        ),
        it.table(
            "With `--stacks`",
            stacks,
            [column("× the bare time", slowdown(Tracer::Stacks).1)]
                .into_iter()
                .chain(own_costs(Tracer::Stacks)),
        ),
        start_up(results, Tracer::Iortop),
        start_up(results, Tracer::WaitsOnly),
        start_up(results, Tracer::Baseline),
    ]
    .concat()
}

fn start_up(results: &Results, of: Tracer) -> String {
    let trials = results.iter().filter(|((_, tracer), _)| *tracer == of);
    let owns = trials.flat_map(|(_, trials)| trials).filter_map(|trial| trial.iortop.as_ref());
    let times = Rounds(owns.map(|own| own.start_up.as_secs_f64() * 1e3).collect());
    if times.0.is_empty() {
        return String::new();
    }
    format!(
        "\nFrom the start until it counts, {}: {:.0} ms ({:.0}–{:.0} in {} starts).\n",
        of.title(),
        times.median(),
        times.least(),
        times.most(),
        times.0.len()
    )
}

fn machine() -> String {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpuinfo.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    format!(
        "Linux {}, {} cores of {}",
        rustix::system::uname().release().to_string_lossy(),
        std::thread::available_parallelism().map_or(1, usize::from),
        model.map_or(std::env::consts::ARCH, |(_, name)| name),
    )
}

#[derive(Clone, Copy)]
pub struct Figures<'a>(pub &'a Results);

impl Figures<'_> {
    fn time(self, workload: Workload, tracer: Tracer) -> Option<Rounds> {
        Some(Rounds(
            self.0.get(&(workload, tracer))?.iter().map(|trial| trial.nanos_per_step).collect(),
        ))
    }

    fn added(self, workload: Workload, tracer: Tracer) -> Option<Rounds> {
        Some(self.time(workload, tracer)?.with(&self.time(workload, Tracer::Bare)?, |a, b| a - b))
    }

    pub fn slowdown(self, workload: Workload, tracer: Tracer) -> Option<Rounds> {
        Some(self.time(workload, tracer)?.with(&self.time(workload, Tracer::Bare)?, |a, b| a / b))
    }

    fn own(self, workload: Workload, tracer: Tracer, figure: fn(&Own) -> f64) -> Option<Rounds> {
        let trials = self.0.get(&(workload, tracer))?.iter();
        trials.map(|trial| trial.iortop.as_ref().map(figure)).collect::<Option<_>>().map(Rounds)
    }

    /// Leaves out the columns in which nothing was measured, and is empty if that is all of them.
    fn table<'a>(
        self,
        title: &str,
        includes: impl Fn(Workload) -> bool,
        columns: impl IntoIterator<Item = Column<'a>>,
    ) -> String {
        let bare_runs = self.0.keys().filter(|(_, tracer)| *tracer == Tracer::Bare);
        let rows: Vec<Workload> = bare_runs.map(|(w, _)| *w).filter(|w| includes(*w)).collect();
        let columns: Vec<_> = columns
            .into_iter()
            .filter(|(_, cell)| rows.iter().any(|w| cell(*w).is_some()))
            .collect();
        if columns.is_empty() {
            return String::new();
        }
        let line = |first: &str, cell: &dyn Fn(&Column) -> String| {
            format!("| {first} | {} |\n", columns.iter().map(cell).collect::<Vec<_>>().join(" | "))
        };
        let head =
            line("workload", &|(heading, _)| heading.clone()) + &line("---", &|_| "---:".into());
        let body =
            rows.iter().map(|w| line(w.title(), &|(_, cell)| cell(*w).unwrap_or("-".into())));
        format!("\n### {title}\n\n{head}{}", String::from_iter(body))
    }
}

/// Rounded, with commas between the thousands.
fn whole(number: f64) -> String {
    let mut text = format!("{:.0}", number.abs());
    for at in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(at, ',');
    }
    if number <= -0.5 { format!("−{text}") } else { text }
}

#[cfg(test)]
mod tests {
    use super::super::trial::Trial;
    use super::*;

    #[test]
    fn a_tracer_is_compared_with_the_bare_run_of_its_own_round() {
        let trials = |times: [f64; 3]| {
            times.map(|nanos_per_step| Trial { nanos_per_step, iortop: None }).into()
        };
        let results = Results::from([
            ((Workload::Pread, Tracer::Bare), trials([1000.0, 3000.0, 1100.0])),
            ((Workload::Pread, Tracer::Floor), trials([1100.0, 3100.0, 1300.0])),
            ((Workload::Pread, Tracer::Iortop), trials([1250.0, 3300.0, 1500.0])),
        ]);
        let text = all(&results, 3);
        assert!(text.contains("| cached 4 KiB `pread` | 1,100 | 100 | 300 |\n"), "{text}");
        assert!(text.contains("| cached 4 KiB `pread` | 3.00 (2.50–4.00) |\n"), "{text}");
    }
}
