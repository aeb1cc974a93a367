//! The HTML page and the SVG, in a real browser.

use iortop_formats::export::ExportFormat::{Html, Svg};

use crate::browser::Browser;
use crate::support::*;

pub fn browser() -> Option<Browser> {
    (!lacks("chromium", &["chromium", "--version"])).then(Browser::start)
}

/// The width of a frame, in whole percent of the root's.
fn width(browser: &mut Browser, frames: &str, label: &str) -> f64 {
    (100.0 * browser.place(frames, label)[2] / browser.place(frames, "all")[2]).round()
}

#[test]
fn the_page_draws_zooms_and_searches_without_a_network() {
    let Some(mut browser) = browser() else { return };
    browser.open("shop.html", &bytes_of(&shop("db1"), &options(Html, "")));
    assert_eq!(
        browser.texts("#context"),
        ["db1 · 2026-12-25 14:03:59 UTC for 2.0s · 0 errors · 5 misses"]
    );
    assert_eq!(width(&mut browser, ".frame", "fsync"), 60.0);
    assert_eq!(browser.texts("#tables td")[..3], ["/var/db/orders", "800 µs", "80.0%"]);

    browser.click(".frame", "/orders");
    assert_eq!(width(&mut browser, ".frame", "fsync"), 75.0);
    assert!(!browser.texts(".frame").contains(&"logger".into()));
    assert_eq!(browser.texts("#details"), ["/var/db/orders   800 µs   80.0% of time"]);
    browser.click("#reset", "");
    assert_eq!(width(&mut browser, ".frame", "logger"), 15.0);

    // `logger`, `/log` and `/shop.log` lie above each other, and count once.
    for (text, share) in [("log", "15.0%"), ("/var/db", "80.0%"), ("^(read|write)$", "35.0%")] {
        browser.press("/");
        browser.type_in(text);
        assert_eq!(browser.texts("#matched"), [format!("{share} matched")], "{text}");
        assert!(!browser.texts(".match").is_empty());
        browser.press("Escape");
    }
    assert!(browser.texts(".match").is_empty());

    browser.click("#metrics button", "write");
    assert_eq!(width(&mut browser, ".frame", "logger"), 100.0);
    assert_eq!(browser.texts("#tables td")[..2], ["/var/log/shop.log", "1.5 KiB"]);
    browser.assert_quiet();

    browser.open("shop.svg", &bytes_of(&shop("db1"), &options(Svg, "")));
    assert_eq!(width(&mut browser, "#frames g", "fsync"), 60.0);
    browser.click("#frames g", "/orders");
    assert_eq!(width(&mut browser, "#frames g", "fsync"), 75.0);
    browser.assert_quiet();
}

#[test]
fn hostile_names_stay_text_and_an_empty_profile_says_so() {
    let Some(mut browser) = browser() else { return };
    browser.open("names.html", &bytes_of(&hostile(), &options(Html, "")));
    let (frames, cells) = (browser.texts(".frame"), browser.texts("td"));
    for (_, shown) in HOSTILE {
        assert!(frames.iter().any(|frame| frame == shown), "{shown} is not in {frames:?}");
        assert!(cells.iter().any(|cell| cell.starts_with(shown)), "{shown} is not in {cells:?}");
    }
    assert_eq!(browser.texts("script, img").len(), 2);
    assert!(browser.texts("#context")[0].starts_with("<b>host</b>"));
    browser.assert_quiet();

    browser.open("names.svg", &bytes_of(&hostile(), &options(Svg, "")));
    let titles = browser.texts("#frames title").join("\n").replace('\u{200b}', "");
    for (_, shown) in HOSTILE {
        let shown = shown.replace(';', r"\x3b");
        assert!(titles.contains(&format!("{shown} (1,000 ns, 10.00%)")), "{shown}: {titles}");
    }
    assert_eq!(browser.texts("script, img, parsererror").len(), 1);
    browser.assert_quiet();

    for (name, format, text) in [("empty.html", Html, "#flame"), ("empty.svg", Svg, "text")] {
        browser.open(name, &bytes_of(&capture("<&>", &[]), &options(format, "")));
        assert!(browser.texts(text).concat().contains("There is nothing to draw"));
        assert!(browser.texts("parsererror").is_empty());
        browser.assert_quiet();
    }
}
