//! A terminal's screen as SVG.

use std::fmt::Write;

use vt100::{Cell, Color, Screen};

const WIDTH: u32 = 9;
const HEIGHT: u32 = 19;
const MARGIN: u32 = 8;

/// A terminal's own colours.
pub struct Theme {
    pub name: &'static str,
    foreground: u32,
    background: u32,
}

pub const THEMES: [Theme; 2] = [
    Theme { name: "dark", foreground: 0xd8d8d8, background: 0x16181c },
    Theme { name: "light", foreground: 0x202020, background: 0xffffff },
];

/// xterm's palette.
fn rgb(color: Color, default: u32) -> u32 {
    const BASIC: [u32; 16] = [
        0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5, 0x7f7f7f,
        0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
    ];
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * u32::from(step) };
    match color {
        Color::Default => default,
        Color::Idx(n @ 0..16) => BASIC[usize::from(n)],
        Color::Idx(n @ 16..232) => {
            level((n - 16) / 36) << 16 | level((n - 16) / 6 % 6) << 8 | level((n - 16) % 6)
        }
        Color::Idx(n) => (8 + 10 * u32::from(n - 232)) * 0x010101,
        Color::Rgb(r, g, b) => u32::from_be_bytes([0, r, g, b]),
    }
}

/// Terminals fill the cell with these themselves, where a font leaves gaps: the share of the width
/// and of the height, and the opacity.
fn block(symbol: char) -> Option<(f32, f32, f32)> {
    let eighths = |from: char| (symbol as u32).abs_diff(from as u32) as f32 / 8.0;
    match symbol {
        '▁'..='█' => Some((1.0, eighths('▀'), 1.0)),
        '▉'..='▏' => Some((eighths('▐'), 1.0, 1.0)),
        '░'..='▓' => Some((1.0, 1.0, eighths('▐') * 2.0)),
        _ => None,
    }
}

fn draw_cell(svg: &mut String, cell: &Cell, x: u32, y: u32, theme: &Theme) -> std::fmt::Result {
    let mut ink = rgb(cell.fgcolor(), theme.foreground);
    let mut paper = rgb(cell.bgcolor(), theme.background);
    if cell.inverse() {
        (ink, paper) = (paper, ink);
    }
    let mut fill = |colour: u32, (wide, high, opacity): (f32, f32, f32)| {
        let (width, height) = (wide * WIDTH as f32, high * HEIGHT as f32);
        let top = (y + HEIGHT) as f32 - height;
        writeln!(
            svg,
            r##"<rect x="{x}" y="{top}" width="{width}" height="{height}" fill="#{colour:06x}" opacity="{opacity}"/>"##
        )
    };
    if paper != theme.background {
        fill(paper, (if cell.is_wide() { 2.0 } else { 1.0 }, 1.0, 1.0))?;
    }
    if cell.underline() {
        fill(ink, (1.0, 0.06, 1.0))?;
    }
    let Some(symbol) = cell.contents().chars().next().filter(|symbol| *symbol != ' ') else {
        return Ok(());
    };
    if let Some(shape) = block(symbol) {
        return fill(ink, shape);
    }
    let weight = if cell.bold() { "bold" } else { "normal" };
    let (baseline, opacity) = (y + 14, if cell.dim() { 0.55 } else { 1.0 });
    let text = cell.contents().replace('&', "&amp;").replace('<', "&lt;");
    writeln!(
        svg,
        r##"<text x="{x}" y="{baseline}" fill="#{ink:06x}" font-weight="{weight}" fill-opacity="{opacity}">{text}</text>"##
    )
}

pub fn render(screen: &Screen, theme: &Theme) -> String {
    let (rows, cols) = screen.size();
    let (width, height) =
        (u32::from(cols) * WIDTH + 2 * MARGIN, u32::from(rows) * HEIGHT + 2 * MARGIN);
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="DejaVu Sans Mono" font-size="15" shape-rendering="crispEdges"><rect width="100%" height="100%" fill="#{:06x}"/>"##,
        theme.background
    );
    for (row, col) in (0..rows).flat_map(|row| (0..cols).map(move |col| (row, col))) {
        let (x, y) = (MARGIN + u32::from(col) * WIDTH, MARGIN + u32::from(row) * HEIGHT);
        draw_cell(&mut svg, screen.cell(row, col).unwrap(), x, y, theme).unwrap();
    }
    svg + "</svg>"
}
