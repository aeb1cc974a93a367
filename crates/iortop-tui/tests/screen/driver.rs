//! Stands in for the loop: it answers every question at once.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use iortop_profile::Cancel;
use iortop_profile::model::Profile;
use iortop_tui::Engine;
use iortop_tui::app::{App, Options};
use iortop_tui::effect::Effect;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::layout::Size;
use ratatui::style::Modifier;
use unicode_width::UnicodeWidthStr;

pub struct Driver {
    pub app: App,
    engine: Engine,
    size: Size,
    pub effects: Vec<Effect>,
}

/// A character as a key. Arrows stand for themselves, and control characters for Ctrl and a letter.
pub fn key(c: char) -> Event {
    let plain = |code: KeyCode| KeyEvent::from(code);
    Event::Key(match c {
        '↑' => plain(KeyCode::Up),
        '↓' => plain(KeyCode::Down),
        '←' => plain(KeyCode::Left),
        '→' => plain(KeyCode::Right),
        '⇞' => plain(KeyCode::PageUp),
        '⇟' => plain(KeyCode::PageDown),
        '⇱' => plain(KeyCode::Home),
        '⇲' => plain(KeyCode::End),
        '⌫' => plain(KeyCode::Backspace),
        '\n' => plain(KeyCode::Enter),
        '\t' => plain(KeyCode::Tab),
        '\x1b' => plain(KeyCode::Esc),
        '\x01'..='\x1a' => {
            KeyEvent::new(KeyCode::Char((c as u8 + 96).into()), KeyModifiers::CONTROL)
        }
        c => plain(KeyCode::Char(c)),
    })
}

pub fn mouse(kind: MouseEventKind, column: u16, row: u16) -> Event {
    Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })
}

impl Driver {
    pub fn new(profile: Profile, options: Options, width: u16, height: u16) -> Self {
        let size = Size::new(width, height);
        Self {
            app: App::new(profile, options, size),
            engine: Engine::default(),
            size,
            effects: Vec::new(),
        }
    }

    pub fn answer(&mut self) -> &mut Self {
        while let Some(job) = self.app.job() {
            self.engine.answer(&job, &Cancel::default(), &mut |answer| self.app.accept(answer));
        }
        self
    }

    /// Sends an event, and leaves the question that follows from it unanswered.
    pub fn send(&mut self, event: &Event) {
        if let Event::Resize(width, height) = event {
            self.size = Size::new(*width, *height);
        }
        self.effects.extend(self.app.handle(event));
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        for c in keys.chars() {
            self.answer().draw();
            self.send(&key(c));
        }
        self
    }

    #[track_caller]
    pub fn click(&mut self, text: &str) -> &mut Self {
        let screen = self.text();
        let found = (0..)
            .zip(screen.lines())
            .find_map(|(row, line)| Some((line[..line.find(text)?].width(), row)));
        let (column, row) = found.unwrap_or_else(|| panic!("no {text:?} in\n{screen}"));
        self.send(&mouse(MouseEventKind::Down(MouseButton::Left), column as u16, row));
        self
    }

    pub fn draw(&mut self) -> Buffer {
        let mut terminal =
            Terminal::new(TestBackend::new(self.size.width, self.size.height)).unwrap();
        terminal.draw(|frame| self.app.draw(frame.buffer_mut())).unwrap();
        terminal.backend().buffer().clone()
    }

    /// The screen's lines, with only the cells that `keep` picks.
    fn lines(&mut self, keep: impl Fn(&ratatui::buffer::Cell) -> bool) -> Vec<String> {
        let buffer = self.answer().draw();
        let line = |y| {
            let (mut line, mut x) = (String::new(), 0);
            while let Some(cell) = buffer.cell((x, y)) {
                line += if keep(cell) { cell.symbol() } else { " " };
                x += cell.symbol().width().max(1) as u16;
            }
            line.trim_end().to_owned()
        };
        (0..self.size.height).map(line).collect()
    }

    pub fn text(&mut self) -> String {
        self.lines(|_| true).join("\n")
    }

    /// What is shown as selected below the tabs.
    pub fn selected(&mut self) -> String {
        self.lines(|cell| cell.modifier.contains(Modifier::REVERSED))[2..]
            .concat()
            .trim()
            .to_owned()
    }

    /// The first line with `text`, with single spaces between its words.
    #[track_caller]
    pub fn line(&mut self, text: &str) -> String {
        let screen = self.text();
        let lines =
            screen.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
        lines
            .into_iter()
            .find(|line| line.contains(text))
            .unwrap_or_else(|| panic!("no {text:?} in\n{screen}"))
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        self.line(text);
        self
    }

    #[track_caller]
    pub fn lacks(&mut self, text: &str) -> &mut Self {
        let screen = self.text();
        assert!(!screen.contains(text), "{text:?} is in\n{screen}");
        self
    }

    #[track_caller]
    pub fn selects(&mut self, text: &str) -> &mut Self {
        let selected = self.selected();
        assert!(
            selected.contains(text),
            "{selected:?} is selected, not {text:?}, in\n{}",
            self.text()
        );
        self
    }
}
