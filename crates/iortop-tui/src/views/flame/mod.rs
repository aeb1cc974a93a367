//! Flame: an icicle graph, with the root on top.
//!
//! ```text
//! ▏all
//! ▏postgres                                 ▏tar            ▏+9
//! ▏/var                                     ▏/backup ▏/home
//! ```

mod graph;
mod order;
mod search;
mod split;

use std::error::Error;
use std::sync::Arc;

use iortop_profile::model::{Field, Metric, Profile};

use self::graph::Graph;
use crate::action::{Action, Binding, ViewId};
use crate::data::{Cache, Cancellable, Context};
use crate::view::{Body, Choices, ExportPlan, Hint, ItemId, Response, TypedSetting, View};

pub const ID: ViewId = ViewId("Flame");

#[derive(Clone, Debug, PartialEq)]
pub struct Flame {
    order: Vec<Field>,
    metric: Metric,
    zoom: ItemId,
    search: String,
}

impl Flame {
    pub fn new(profile: &Profile) -> Self {
        let (order, metric) = profile.flame_defaults();
        Self { order, metric, zoom: ItemId::new(), search: String::new() }
    }

    fn metric_menu(&self) -> Choices {
        let first = [Metric::Time, Metric::Count, Metric::Bytes];
        let rest = Metric::ALL.iter().filter(|metric| !first.contains(metric));
        let values = first.iter().chain(rest).map(|it| (it.name().to_owned(), it.description()));
        let (current, values) = (self.metric.name().to_owned(), values.collect());
        Choices { name: "metric", title: "Metric", current, values, other: None }
    }

    fn order_menu(&self, profile: &Profile) -> Choices {
        let (name, current) = ("by", order::text(&self.order));
        let values = order::usual(profile).iter().map(|order| (order::text(order), "")).collect();
        let help = order::text(Field::ALL).replace(',', " ");
        let other = Some(TypedSetting { name, label: "order", help, current: current.clone() });
        Choices { name, title: "Order of fields", current, values, other }
    }

    fn search_prompt(&self) -> TypedSetting {
        let help = "a part of a frame's name; then n and N go to the matches".into();
        TypedSetting { name: "search", label: "search", help, current: self.search.clone() }
    }

    fn reorder(&mut self, order: Vec<Field>) -> Response {
        if order == self.order {
            return Response::Done;
        }
        (self.order, self.zoom) = (order, ItemId::new());
        Response::Restarted
    }
}

impl View for Flame {
    fn id(&self) -> ViewId {
        ID
    }

    fn build(&self, context: &Context, cache: &mut Cache) -> Cancellable<Arc<dyn Body>> {
        let Self { order, metric, zoom, search } = self;
        let trees = cache.tree(context, order)?;
        Ok(Arc::new(Graph::new(context, trees, order, *metric, zoom, search)?))
    }

    fn hints(&self) -> Vec<Hint> {
        let mut hints = vec![(1, Action::Find, "search")];
        hints.extend((!self.search.is_empty()).then_some((2, Action::NextMatch(1), "next")));
        hints.extend([
            (2, Action::Open, "zoom"),
            (3, Action::Metric, "metric"),
            (4, Action::Own(order::KEY), "order"),
            (7, Action::AddTerms, "focus"),
        ]);
        hints
    }

    fn empty_text(&self) -> Option<(String, &'static str)> {
        Some((format!("These calls have no {}.", self.metric.name()), "m chooses another metric."))
    }

    fn keys(&self) -> Vec<Binding> {
        vec![
            Binding::char('m', "metric of Flame or Latency", Action::Metric),
            Binding::own(order::KEY, "order of fields in Flame"),
        ]
    }

    fn handle(&mut self, action: Action, profile: &Profile) -> Option<Response> {
        match action {
            Action::Metric => return Some(Response::Menu(self.metric_menu())),
            Action::Own(order::KEY) => return Some(Response::Menu(self.order_menu(profile))),
            Action::Find => return Some(Response::Prompt(self.search_prompt())),
            Action::Back if !self.search.is_empty() => self.search.clear(),
            Action::Back if !self.zoom.is_empty() => self.zoom.clear(),
            _ => return None,
        }
        Some(Response::Done)
    }

    fn is_opened_by(&self, action: Action) -> bool {
        matches!(action, Action::Metric | Action::Own(order::KEY))
    }

    fn settings(&self) -> Vec<(&'static str, String)> {
        vec![("by", order::text(&self.order)), ("metric", self.metric.name().to_owned())]
    }

    fn set(&mut self, name: &str, value: &str) -> Result<Response, Box<dyn Error>> {
        match name {
            "by" => return Ok(self.reorder(order::parse(value)?)),
            "metric" => self.metric = value.parse()?,
            "search" => value.clone_into(&mut self.search),
            _ => {}
        }
        Ok(Response::Done)
    }

    /// It can show any grouping, and so leaves each to a view that is made for it.
    fn group_by(&mut self, by: &[Field]) -> bool {
        self.reorder(by.to_vec());
        false
    }

    fn weigh_by(&mut self, metric: Metric) {
        self.metric = metric;
    }

    fn include(&mut self, field: Field) {
        if !self.order.contains(&field) {
            self.reorder(vec![field, Field::Syscall]);
        }
    }

    fn zoom(&mut self) -> Option<&mut ItemId> {
        Some(&mut self.zoom)
    }

    fn export(&self, body: Option<&dyn Body>) -> ExportPlan {
        let filter = body.and_then(|body| body.filter(body.position(&self.zoom)?));
        let (by, filter) = (self.order.clone(), filter.unwrap_or_default());
        ExportPlan { by, metric: self.metric, filter, calls: None, extension: "svg" }
    }
}
