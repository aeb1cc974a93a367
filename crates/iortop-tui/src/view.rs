//! The seven views, and how the user has arranged each. This is what a snapshot remembers.

use iortop_profile::model::{Field, Metric, Profile};

use crate::columns::{Column, Sort};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    Files,
    Processes,
    Syscalls,
    Flame,
    Latency,
    Calls,
    Findings,
}

impl View {
    pub const ALL: [Self; 7] = [
        Self::Files,
        Self::Processes,
        Self::Syscalls,
        Self::Flame,
        Self::Latency,
        Self::Calls,
        Self::Findings,
    ];

    pub fn title(self) -> &'static str {
        ["Files", "Processes", "Syscalls", "Flame", "Latency", "Calls", "Findings"][self as usize]
    }

    pub fn name(self) -> String {
        self.title().to_lowercase()
    }

    /// What `g` can group its table by, the default first.
    pub fn groupings(self) -> &'static [Field] {
        use Field as F;
        match self {
            Self::Files => &[F::Path, F::Dir, F::Name, F::Ext, F::Mount],
            Self::Processes => {
                &[F::Pid, F::Thread, F::Comm, F::User, F::Container, F::Cgroup, F::Host]
            }
            Self::Syscalls => &[F::Syscall, F::Op, F::Errno],
            _ => &[],
        }
    }
}

/// How one of the three tables is arranged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tabulation {
    pub group: Field,
    pub tree: bool,
    pub sort: Sort,
}

/// Which of its lists the Calls view shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CallLists {
    #[default]
    Both,
    Slowest,
    Latest,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Arrangement {
    pub view: View,
    pub filter: String,
    /// Files, Processes and Syscalls.
    pub tables: [Tabulation; 3],
    pub order: Vec<Field>,
    pub metric: Metric,
    /// Latency shows the gaps between calls instead.
    pub gaps: bool,
    pub calls: CallLists,
}

impl Default for Arrangement {
    fn default() -> Self {
        let table = |group| Tabulation { group, tree: false, sort: Sort::by(Column::Time) };
        Self {
            view: View::Files,
            filter: String::new(),
            tables: [table(Field::Path), table(Field::Pid), table(Field::Syscall)],
            order: vec![Field::Comm, Field::Path, Field::Syscall],
            metric: Metric::Time,
            gaps: false,
            calls: CallLists::Both,
        }
    }
}

/// `comm,path,syscall`.
pub fn order_text(order: &[Field]) -> String {
    order.iter().map(|field| field.name()).collect::<Vec<_>>().join(",")
}

pub fn parse_order(text: &str) -> Result<Vec<Field>, String> {
    let names = text.split([',', ' ']).filter(|name| !name.is_empty());
    let order: Vec<Field> =
        names.map(str::parse).collect::<Result<_, _>>().map_err(|e| format!("{e}"))?;
    match order.iter().enumerate().find(|(at, field)| order[..*at].contains(field)) {
        Some((_, field)) => Err(format!("{} is there twice", field.name())),
        None if order.is_empty() => Err("name at least one field".to_owned()),
        None => Ok(order),
    }
}

pub fn has_stacks(profile: &Profile) -> bool {
    profile.segments().iter().any(|segment| segment.frames().len() > 0)
}

impl Arrangement {
    /// The first screen: Files by time, or the nearest that an import can show.
    pub fn for_profile(profile: &Profile) -> Self {
        let (order, metric) = profile.flame_defaults();
        let view = if profile.records_field(Field::Path) { View::Files } else { View::Flame };
        let mut first = Self { view, order, ..Self::default() };
        first.weigh_by(metric);
        first
    }

    /// The table of the current view, if it is one.
    pub fn table(&self) -> Option<&Tabulation> {
        self.tables.get(self.view as usize)
    }

    pub fn table_mut(&mut self) -> Option<&mut Tabulation> {
        self.tables.get_mut(self.view as usize)
    }

    /// Shows rows grouped by `by`: in the table that has that grouping, or else as a flame graph.
    pub fn group_by(&mut self, by: &[Field]) {
        let groups = |view: &View| matches!(by, [field] if view.groupings().contains(field));
        self.view = View::ALL.into_iter().find(groups).unwrap_or(View::Flame);
        self.order = by.to_vec();
        if let Some(table) = self.table_mut() {
            (table.group, table.tree) = (by[0], false);
        }
    }

    pub fn weigh_by(&mut self, metric: Metric) {
        self.metric = metric;
        self.gaps = metric == Metric::Gap;
        for table in &mut self.tables {
            table.sort = Sort::by(Column::of(metric));
        }
    }

    pub fn to_pairs(&self) -> Vec<(String, String)> {
        let mut pairs = vec![
            ("view".to_owned(), self.view.name()),
            ("filter".to_owned(), self.filter.clone()),
            ("flame.by".to_owned(), order_text(&self.order)),
            ("flame.metric".to_owned(), self.metric.name().to_owned()),
            ("latency.gaps".to_owned(), self.gaps.to_string()),
        ];
        for (view, table) in View::ALL.iter().zip(&self.tables) {
            let values = [
                ("group", table.group.name().to_owned()),
                ("tree", table.tree.to_string()),
                ("sort", table.sort.column.name().to_owned()),
                ("reversed", table.sort.reversed.to_string()),
            ];
            pairs.extend(values.map(|(key, value)| (format!("{}.{key}", view.name()), value)));
        }
        pairs
    }

    /// Takes what it understands: the pairs may come from another release.
    pub fn restore(&mut self, pairs: &[(String, String)]) {
        fn set<T>(place: &mut T, value: Option<T>) {
            if let Some(value) = value {
                *place = value;
            }
        }
        let view_named = |name: &str| View::ALL.into_iter().find(|view| view.name() == name);
        for (key, value) in pairs {
            match key.split_once('.').unwrap_or(("", key)) {
                ("", "view") => set(&mut self.view, view_named(value)),
                ("", "filter") => self.filter.clone_from(value),
                ("flame", "by") => set(&mut self.order, parse_order(value).ok()),
                ("flame", "metric") => set(&mut self.metric, value.parse().ok()),
                ("latency", "gaps") => set(&mut self.gaps, value.parse().ok()),
                (view, key) => {
                    let Some(view) = view_named(view) else { continue };
                    let Some(table) = self.tables.get_mut(view as usize) else { continue };
                    let group = value.parse().ok().filter(|field| view.groupings().contains(field));
                    match key {
                        "group" => set(&mut table.group, group),
                        "tree" => set(&mut table.tree, value.parse().ok()),
                        "sort" => set(&mut table.sort.column, Column::named(value)),
                        "reversed" => set(&mut table.sort.reversed, value.parse().ok()),
                        _ => {}
                    }
                }
            }
        }
    }
}
