//! Draws the frames, a line above them on what they weigh, and below them the figures and the
//! causes of the selected one.

use iortop_profile::model::Field;
use iortop_profile::query::{Column as Figure, Node};
use iortop_profile::words;
use iortop_profile::words::Percent;
use ratatui::style::Style;

use super::{FlameFrame, Graph};
use crate::action::Action;
use crate::column::{Column, RowFigures};
use crate::draw::{BOLD, Canvas, PLAIN, Palette, Phrase, Tint, text};
use crate::view::DrawState;
use crate::views::flame::order;

/// Those of the selected frame, after the metric of the graph.
const FIGURES: [Column; 6] =
    [Column::CALLS, Column::TIME, Column::READ, Column::WRITE, Column::P99, Column::ERRORS];

fn word(column: Column) -> &'static str {
    match column {
        Column::CALLS => "calls",
        Column::Figure(Figure::Metric(metric)) => metric.label(),
        _ => column.name(),
    }
}

impl Graph {
    /// `fsync`, or `+12` for a merged frame.
    fn label(&self, frame: &FlameFrame) -> String {
        match frame.merged {
            Some(merged) => format!("+{}", merged.count),
            None if frame.depth == 0 => "all".to_owned(),
            None => text::show(self.node(frame).label()),
        }
    }

    /// `postgres › /var/lib/pg › fsync`.
    fn full_name(&self, frame: &FlameFrame) -> String {
        let (mut name, mut last) = (String::new(), None);
        for (field, label) in self.node(frame).trail() {
            let continues = last.replace(field) == Some(field) && field.has_components();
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
            rate(self.trees.node_before(node), baseline.seconds()),
        );
        Some((now - before) / now.max(before))
    }

    fn style(&self, frame: &FlameFrame, palette: Palette) -> Style {
        let node = self.node(frame);
        let tint = match self.change(node) {
            _ if frame.matches => Tint::Match,
            _ if frame.merged.is_some() || frame.depth < self.zoomed || self.search.is_some() => {
                Tint::Neutral
            }
            Some(0.1..) => Tint::Write,
            Some(..-0.1) => Tint::Lookup,
            Some(_) => Tint::Neutral,
            None => {
                let names_an_op = matches!(node.field(), Some(Field::Syscall | Field::Op));
                let op = names_an_op.then(|| node.totals().op).flatten();
                Tint::of(node.field().map(Field::subject), op)
            }
        };
        palette.frame(tint, node.label())
    }

    fn draw_title(&self, canvas: &mut Canvas) {
        let palette = canvas.palette;
        let mut phrases = vec![
            Phrase::new(1, order::text(&self.order), BOLD).on_click(Action::Own(order::KEY)),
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
            let share = Percent(found.weight as f64 / self.frames[0].weight as f64);
            let share =
                if self.metric.is_additive() { format!(", {share} of all") } else { String::new() };
            let frames =
                format!("{} {}", found.frames, words::plural(found.frames as u64, "frame"));
            phrases.push(
                Phrase::new(0, text::cut_end(text, 24), palette.frame(Tint::Match, b""))
                    .and(format!(" {frames}{share}"), PLAIN),
            );
        }
        canvas.put_phrases(1, 0, 2, phrases);
    }

    fn draw_selection(&self, canvas: &mut Canvas, frame: &FlameFrame) {
        let faint = canvas.palette.faint();
        let name = text::cut_middle(&self.full_name(frame), canvas.width().saturating_sub(2));
        canvas.put(1, 0, &name, BOLD);
        let mut phrases = Vec::new();
        if self.metric.is_additive() {
            let share =
                |of: &FlameFrame| Percent(frame.weight as f64 / of.weight as f64).to_string();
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
            let (totals, before) = (node.totals(), self.trees.node_before(node).map(Node::totals));
            let figures = RowFigures::new(&totals, before.as_ref());
            // The graph's own metric stands first already, as a total. It is repeated only as a
            // rate or a change.
            let own = Column::of(self.metric);
            let repeats = self.metric.is_additive() && !self.scale.rates;
            let others = FIGURES.into_iter().filter(|column| *column != own);
            let columns = (!repeats).then_some(own).into_iter().chain(others);
            for column in columns.filter(|column| column.is_nonzero(figures, self.scale)) {
                let per = if self.scale.rates && column.is_sum() { "/s" } else { "" };
                let name = Phrase::new(2, format!("{} ", word(column)), faint);
                phrases.push(name.and(column.text(figures, self.scale) + per, PLAIN));
            }
        }
        canvas.put_phrases(1, 1, 2, phrases);
    }

    /// A line for each cause of the frame's time, as far as there is room.
    fn draw_causes(&self, canvas: &mut Canvas, frame: &FlameFrame) {
        const BAR: usize = 12;
        let (palette, causes) = (canvas.palette, self.node(frame).totals().causes);
        for (y, it) in causes.ranked().into_iter().filter(|_| frame.merged.is_none()).enumerate() {
            canvas.put(1, y, &text::bar(it.share, BAR), palette.accent());
            let figures = format!("{:>4} {:>6}  {:9}", Percent(it.share), it.time, it.cause);
            let end = canvas.put(BAR + 2, y, &figures, PLAIN);
            canvas.put_cut(end, y, it.cause.description(), palette.faint());
        }
    }
}

pub fn draw(graph: &Graph, canvas: &mut Canvas, state: &mut DrawState) {
    let (Some(selected), Some(last)) = (graph.frames.get(state.cursor.index), graph.frames.last())
    else {
        return;
    };
    let (palette, roomy) = (canvas.palette, canvas.height() >= 6);
    let (top, lines) = if roomy { (1, canvas.height() - 3) } else { (0, canvas.height()) };
    // A few lines below the selection stay in sight, to show where it leads.
    let depths =
        state.cursor.reveal(&[selected.depth + lines / 3, selected.depth], last.depth + 1, lines);
    let below = top + lines.min(depths.len() + 1);
    for (y, depth) in (top..).zip(depths) {
        for index in graph.line(depth) {
            let frame = &graph.frames[index];
            let chosen = palette.selection().0.patch(BOLD);
            let style =
                if index == state.cursor.index { chosen } else { graph.style(frame, palette) };
            let room = frame.cells.saturating_sub(1);
            let label =
                if room < 3 { String::new() } else { text::cut_end(&graph.label(frame), room) };
            let padding = " ".repeat(room - text::width(&label));
            canvas.put(frame.x, y, &format!("▏{label}{padding}"), style);
            canvas.on_click(frame.x, frame.x + frame.cells, y, Action::Select(index));
        }
    }
    if roomy {
        graph.draw_title(canvas);
        graph.draw_selection(&mut canvas.rows(below, 2), selected);
        let rest = canvas.height().saturating_sub(below + 2);
        graph.draw_causes(&mut canvas.rows(below + 2, rest), selected);
    }
}
