//! Where the user is: the tab, the details that are open, the selection, the filter, and the way back.

use std::mem;

use iortop_profile::FilterError;
use iortop_profile::model::{Field, Metric, Profile};
use iortop_profile::query::Filter;

use crate::action::{ViewId, cycle};
use crate::view::{Body, Cursor, Destination, ItemId, View};
use crate::views;
use crate::views::details::Details;
use crate::views::{files, flame};

struct Tab {
    view: Box<dyn View>,
    /// Its selection while another tab is on screen.
    cursor: Cursor<ItemId>,
}

/// Somewhere that Esc goes back to.
struct Place {
    tab: usize,
    details: Option<Details>,
    cursor: Cursor<ItemId>,
    /// The filter and the zoom there, if leaving changed them.
    filter: Option<Filter>,
    zoom: Option<ItemId>,
}

pub struct Navigation {
    tabs: Vec<Tab>,
    /// The position in `tabs` of the one on screen.
    tab: usize,
    /// While they are open, they cover the tab's view.
    details: Option<Details>,
    pub cursor: Cursor<ItemId>,
    pub filter: Filter,
    history: Vec<Place>,
}

impl Navigation {
    /// The first screen: Files by time, or the nearest that an import can show.
    pub fn new(profile: &Profile) -> Self {
        let tabs =
            views::all(profile).into_iter().map(|view| Tab { view, cursor: Cursor::default() });
        let mut first = Self {
            tabs: tabs.collect(),
            tab: 0,
            details: None,
            cursor: Cursor::default(),
            filter: Filter::default(),
            history: Vec::new(),
        };
        first.show(if profile.records_field(Field::Path) { files::ID } else { flame::ID });
        first.weigh_by(profile.flame_defaults().1);
        first
    }

    /// The views of the tabs, from left to right.
    pub fn tabs(&self) -> impl Iterator<Item = &dyn View> {
        self.tabs.iter().map(|tab| &*tab.view)
    }

    pub fn tab(&self) -> ViewId {
        self.tabs[self.tab].view.id()
    }

    /// The view on screen.
    pub fn view(&self) -> &dyn View {
        self.details.as_ref().map_or(&*self.tabs[self.tab].view, |details| details)
    }

    pub fn view_mut(&mut self) -> &mut dyn View {
        self.details.as_mut().map_or(&mut *self.tabs[self.tab].view, |details| details)
    }

    fn position(&self, id: ViewId) -> usize {
        self.tabs().position(|view| view.id() == id).unwrap_or(self.tab)
    }

    /// Switches to a tab, and forgets the way back.
    pub fn show(&mut self, id: ViewId) {
        // The tab where the history began gets back the selection that it had then. A view that
        // zooms stays zoomed, so it has to keep the selection that it has now.
        let zooms = self.view_mut().zoom().is_some();
        let start = mem::take(&mut self.history).into_iter().next().filter(|_| !zooms);
        let now = (self.tab, mem::take(&mut self.cursor));
        let (left, cursor) = start.map_or(now, |place| (place.tab, place.cursor));
        self.tabs[left].cursor = cursor;
        (self.tab, self.details) = (self.position(id), None);
        self.cursor = mem::take(&mut self.tabs[self.tab].cursor);
    }

    pub fn cycle_tabs(&mut self, by: isize) {
        let ids: Vec<_> = self.tabs().map(|view| view.id()).collect();
        self.show(cycle(&ids, self.tab(), by));
    }

    pub fn select(&mut self, body: &dyn Body, index: Option<usize>) {
        if let Some(index) = index.filter(|index| *index < body.len()) {
            self.cursor.select(index, body.id(index));
        }
    }

    /// Expands or collapses the branch that holds an item. `None` does whichever changes it.
    pub fn expand(&mut self, body: &dyn Body, index: usize, expand: Option<bool>) {
        if let Some(((id, is_expanded), branches)) =
            body.branch(index).zip(self.view_mut().branches())
        {
            branches.insert(id.clone(), expand.unwrap_or(!is_expanded));
            self.cursor.select(index, id);
        }
    }

    /// Goes where the selected item leads.
    pub fn open(&mut self, body: &dyn Body) {
        let index = self.cursor.index;
        self.select(body, Some(index));
        let (details, cursor) = (self.details.clone(), self.cursor.clone());
        let mut here = Place { tab: self.tab, details, cursor, filter: None, zoom: None };
        match body.open(index) {
            None => return,
            Some(Destination::Expand) => return self.expand(body, index, Some(true)),
            Some(Destination::Zoom(id)) => {
                here.zoom = self.view_mut().zoom().map(|zoom| mem::replace(zoom, id))
            }
            Some(Destination::Details(topic)) => {
                (self.details, self.cursor) = (Some(Details(topic)), Cursor::default())
            }
            Some(Destination::View(id, terms, field)) => {
                here.filter = Some(self.filter.clone());
                self.filter.add(&terms);
                (self.tab, self.details, self.cursor) =
                    (self.position(id), None, Cursor::default());
                field.into_iter().for_each(|field| self.view_mut().include(field));
            }
        }
        self.history.push(here);
    }

    pub fn can_go_back(&self) -> bool {
        !self.history.is_empty()
    }

    pub fn go_back(&mut self) {
        let Some(place) = self.history.pop() else { return };
        (self.tab, self.details, self.cursor) = (place.tab, place.details, place.cursor);
        if let Some(filter) = place.filter {
            self.filter = filter;
        }
        if let Some((earlier, zoom)) = place.zoom.zip(self.view_mut().zoom()) {
            *zoom = earlier;
        }
    }

    /// Forgets the selection and the way back.
    pub fn restart(&mut self) {
        (self.cursor, self.history) = Default::default();
    }

    /// Shows the view that is made for this grouping, or else the flame graph.
    pub fn group_by(&mut self, by: &[Field]) {
        let views = self.tabs.iter_mut().map(|tab| &mut tab.view);
        let made_for_it =
            views.filter_map(|view| view.group_by(by).then(|| view.id())).collect::<Vec<_>>();
        self.show(made_for_it.first().copied().unwrap_or(flame::ID));
    }

    pub fn weigh_by(&mut self, metric: Metric) {
        self.tabs.iter_mut().for_each(|tab| tab.view.weigh_by(metric));
    }

    /// The tab, the filter, and the settings of each view as `VIEW.SETTING`.
    pub fn save(&self) -> Vec<(String, String)> {
        let mut saved =
            vec![("view".into(), self.tab().name()), ("filter".into(), self.filter.to_string())];
        for view in self.tabs() {
            let named = |(name, value)| (format!("{}.{name}", view.id().name()), value);
            saved.extend(view.settings().into_iter().map(named));
        }
        saved
    }

    /// Skips what it does not understand, which may come from another release. Only a filter that
    /// cannot be read is an error, since the figures then differ from those that were saved.
    pub fn restore(&mut self, saved: &[(String, String)]) -> Result<(), FilterError> {
        let find = |name: &str| saved.iter().rfind(|(it, _)| it == name).map(|(_, value)| &**value);
        for (at, Tab { view, .. }) in self.tabs.iter_mut().enumerate() {
            let prefix = view.id().name();
            if find("view") == Some(&prefix) {
                self.tab = at;
            }
            for (name, _) in view.settings() {
                find(&format!("{prefix}.{name}")).map(|value| view.set(name, value));
            }
        }
        self.filter = Filter::parse(find("filter").unwrap_or_default())?;
        Ok(())
    }
}
