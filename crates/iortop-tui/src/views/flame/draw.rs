//! Draws the frames, a line above them on what they weigh, and two below on the selected one.

use iortop_profile::model::{Field, Metric};
use iortop_profile::query::Node;
use ratatui::style::Style;

use super::{Flame, Frame};
use crate::body::Scene;
use crate::canvas::{Canvas, Phrase};
use crate::columns::{Column, Facts, percent};
use crate::keys::Action;
use crate::text;
use crate::theme::{BOLD, PLAIN, Palette, Tint};
use crate::view::order_text;
use crate::views::directories::before;

fn word(column: Column) -> &'static str {
    match column {
        Column::Calls => "calls",
        Column::Failed => Metric::Errors.label(),
        _ => column.name(),
    }
}

impl Flame {
    /// `fsync`, or `+12` for a merged frame.
    fn label(&self, frame: &Frame) -> String {
        match frame.merged {
            Some(merged) => format!("+{}", merged.count),
            None if frame.depth == 0 => "all".to_owned(),
            None => text::show(self.node(frame).label()),
        }
    }

    /// `postgres › /var/lib/pg › fsync`.
    fn full_name(&self, frame: &Frame) -> String {
        let (mut name, mut last) = (String::new(), None);
        for (field, label) in self.node(frame).trail() {
            let continues =
                last.replace(field) == Some(field) && matches!(field, Field::Path | Field::Dir);
            name += if continues || name.is_empty() { "" } else { " › " };
            name += &text::show(&label);
        }
        let name = if name.is_empty() { "all".to_owned() } else { name };
        frame
            .merged
            .map_or(name.clone(), |merged| format!("{name} › {} narrow frames", merged.count))
    }

    /// The change in its rate from the baseline, as a share of the larger.
    fn change(&self, node: Node) -> Option<f64> {
        let (baseline, additive) = (self.scale.baseline?, self.metric.is_additive());
        let rate = |node: Option<Node>, seconds: f64| {
            node.and_then(|node| node.value(self.metric)).unwrap_or(0) as f64
                / if additive { seconds } else { 1.0 }
        };
        let (now, before) = (
            rate(Some(node), self.scale.elapsed.seconds()),
            rate(before(&self.trees, node), baseline.seconds()),
        );
        Some((now - before) / now.max(before))
    }

    fn style(&self, frame: &Frame, palette: Palette) -> Style {
        let node = self.node(frame);
        let tint = match self.change(node) {
            _ if frame.matches => Tint::Match,
            _ if frame.merged.is_some() || frame.depth < self.zoomed || self.search.is_some() => {
                Tint::Neutral
            }
            Some(0.1..) => Tint::Write,
            Some(..-0.1) => Tint::Lookup,
            Some(_) => Tint::Neutral,
            None if matches!(node.field(), Some(Field::Syscall | Field::Op)) => {
                Tint::of(node.field(), node.totals().op)
            }
            None => Tint::of(node.field(), None),
        };
        palette.frame(tint, node.label())
    }

    fn draw_title(&self, canvas: &mut Canvas) {
        let palette = canvas.palette;
        let mut phrases = vec![
            Phrase::new(1, order_text(&self.order), BOLD).on_click(Action::Order),
            Phrase::new(0, "by ", palette.faint())
                .and(self.metric.label(), BOLD)
                .on_click(Action::Metric),
        ];
        if !self.metric.is_additive() {
            phrases.push(Phrase::new(2, "widths compare siblings only", palette.faint()));
        }
        if self.trees.now.is_folded_further() {
            phrases.push(Phrase::new(1, "too large: the coldest is in [other]", palette.warning()));
        }
        if self.scale.baseline.is_some() {
            let key = |tint, word| Phrase::new(2, word, palette.frame(tint, b""));
            phrases.extend([key(Tint::Write, " more "), key(Tint::Lookup, " less ")]);
        }
        if let Some((text, found)) = &self.search {
            let share = percent(found.weight as f64 / self.frames[0].weight as f64);
            let share =
                if self.metric.is_additive() { format!(", {share} of all") } else { String::new() };
            let frames = text::plural(found.frames, "frame", "frames");
            phrases.push(
                Phrase::new(0, text::cut_end(text, 24), palette.frame(Tint::Match, b""))
                    .and(format!(" {frames}{share}"), PLAIN),
            );
        }
        canvas.put_phrases(1, 0, 2, phrases);
    }

    fn draw_selection(&self, canvas: &mut Canvas, frame: &Frame) {
        let faint = canvas.palette.faint();
        canvas.put(
            1,
            0,
            &text::cut_middle(&self.full_name(frame), canvas.width().saturating_sub(2)),
            BOLD,
        );
        let mut phrases = Vec::new();
        if self.metric.is_additive() {
            let share = |of: &Frame| percent(frame.weight as f64 / of.weight as f64);
            let weight = self.metric.unit().format(frame.weight);
            phrases.push(
                Phrase::new(0, weight, BOLD)
                    .and(format!(" {}  ", word(Column::of(self.metric))), faint)
                    .and(share(&self.frames[0]), BOLD)
                    .and(" of all", faint),
            );
            phrases.extend((frame.depth > 1).then(|| {
                Phrase::new(3, share(&self.frames[frame.parent]), PLAIN).and(" of parent", faint)
            }));
        }
        if frame.merged.is_none() {
            let node = self.node(frame);
            let (totals, before) = (node.totals(), before(&self.trees, node).map(Node::totals));
            let facts = Facts { totals: &totals, before: before.as_ref(), process: None };
            // The share's figure is a total already, unless it is a rate or a change that is asked for.
            let own = Column::of(self.metric);
            let repeats = self.metric.is_additive() && !self.scale.rates;
            let others = [
                Column::Calls,
                Column::Time,
                Column::Read,
                Column::Write,
                Column::P99,
                Column::Errors,
            ];
            let columns = (!repeats)
                .then_some(own)
                .into_iter()
                .chain(others.into_iter().filter(|column| *column != own));
            for column in columns
                .filter(|column| column.value(facts, self.scale).is_some_and(|value| value != 0.0))
            {
                let per = if self.scale.rates && column.is_sum() { "/s" } else { "" };

                phrases.push(
                    Phrase::new(2, format!("{} ", word(column)), faint)
                        .and(column.text(facts, self.scale) + per, PLAIN),
                );
            }
        }
        canvas.put_phrases(1, 1, 2, phrases);
    }
}

pub fn draw(flame: &Flame, canvas: &mut Canvas, scene: &mut Scene) {
    let (Some(selected), Some(last)) = (flame.frames.get(scene.cursor.index), flame.frames.last())
    else {
        return;
    };
    let (palette, roomy) = (canvas.palette, canvas.height() >= 6);
    let (top, lines) = if roomy { (1, canvas.height() - 3) } else { (0, canvas.height()) };
    // A few lines below the selection stay in sight, to show where it leads.
    let depths =
        scene.cursor.reveal(&[selected.depth + lines / 3, selected.depth], last.depth + 1, lines);
    let below = top + lines.min(depths.len() + 1);
    for (y, depth) in (top..).zip(depths) {
        for index in flame.line(depth) {
            let frame = &flame.frames[index];
            let chosen = palette.selection().0.patch(BOLD);
            let style =
                if index == scene.cursor.index { chosen } else { flame.style(frame, palette) };
            let room = frame.cells.saturating_sub(1);
            let label =
                if room < 3 { String::new() } else { text::cut_end(&flame.label(frame), room) };
            canvas.put(
                frame.x,
                y,
                &format!("▏{label}{}", " ".repeat(room - text::width(&label))),
                style,
            );
            canvas.on_click(frame.x, frame.x + frame.cells, y, Action::Select(index));
        }
    }
    if roomy {
        flame.draw_title(canvas);
        flame.draw_selection(&mut canvas.rows(below, 2), selected);
    }
}
