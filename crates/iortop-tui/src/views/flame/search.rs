//! Finds frames by name, the merged ones too.

use iortop_profile::model::{Field, Metric};
use iortop_profile::query::Node;

use crate::data::{Cancellable, Context};
use crate::draw::text;

/// As in a filter, it ignores case unless it has a capital.
pub struct Search {
    text: String,
    has_capital: bool,
}

/// What a search found below some frames.
#[derive(Clone, Copy, Debug, Default)]
pub struct Found {
    pub frames: usize,
    /// A match below another counts once.
    pub weight: u64,
}

impl Search {
    pub fn new(text: &str) -> Option<Self> {
        (!text.is_empty()).then(|| Self {
            text: text.to_owned(),
            has_capital: text.chars().any(char::is_uppercase),
        })
    }

    /// A search with a slash inside can reach over several frames of a path, and matches its last.
    pub fn matches(&self, node: Node) -> bool {
        let is_path = |node: &Node| node.field().is_some_and(Field::has_components);
        let spelled = |node: Node| {
            let name = text::show(node.label());
            if self.has_capital { name } else { name.to_lowercase() }
        };
        let own = spelled(node);
        let slashes = self.text.chars().skip(1).filter(|c| *c == '/').count();
        if slashes == 0 || !is_path(&node) {
            return own.contains(&self.text);
        }
        let above = std::iter::successors(node.parent(), |node| node.parent())
            .take(slashes)
            .take_while(is_path);
        above.fold(own, |path, node| spelled(node) + &path).contains(&self.text)
    }

    pub fn below<'a>(
        &self,
        context: &Context,
        roots: impl Iterator<Item = Node<'a>>,
        metric: Metric,
    ) -> Cancellable<Found> {
        let (mut found, mut pending) =
            (Found::default(), Vec::from_iter(roots.map(|node| (node, false))));
        while let Some((node, counted)) = pending.pop() {
            context.check()?;
            let weight = node.value(metric).unwrap_or(0);
            let matches = weight > 0 && self.matches(node);
            found.frames += usize::from(matches);
            found.weight =
                found.weight.saturating_add(if matches && !counted { weight } else { 0 });
            pending.extend(node.children().map(|child| (child, counted || matches)));
        }
        Ok(found)
    }
}
