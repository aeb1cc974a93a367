//! Random keys, clicks and sizes on random profiles, with answers that come late or not at all.

use std::sync::Arc;

use crossterm::event::{Event, MouseButton, MouseEventKind};
use iortop_profile::model::generate::Generator;
use iortop_profile::model::{Builder, Field, Figures, Profile, RowKey, Source};
use iortop_profile::{Bytes, Nanos, Origin, SourceId, Span, Timestamp, build};
use iortop_tui::app::Options;
use iortop_tui::{Mode, Palette};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::driver::{Driver, key, mouse};
use crate::shop;

#[derive(Clone, Debug)]
enum Input {
    Event(Event),
    /// The profile grows, or is compacted.
    Grow(bool),
    Tick,
}

fn input() -> impl Strategy<Value = Input> {
    let keys: Vec<_> =
        "1234567\t↑↓↓↓↓←→→⇞⇟⇱⇲\n\n\n\n\x1b\x1b⌫rtt+-ggmo/nNfF []{}wwTWiIbse?\x12=,\"猫"
            .chars()
            .collect();
    let clicks = [
        MouseEventKind::Down(MouseButton::Left),
        MouseEventKind::Down(MouseButton::Left),
        MouseEventKind::ScrollDown,
    ];
    let size = |most: u16| prop_oneof![0..8_u16, 0..most];
    prop_oneof![
        30 => select(keys).prop_map(|c| Input::Event(key(c))),
        6 => (select(clicks.to_vec()), 0..100_u16, 0..26_u16).prop_map(|(kind, x, y)| Input::Event(mouse(kind, x, y))),
        2 => (size(170), size(40)).prop_map(|(width, height)| Input::Event(Event::Resize(width, height))),
        1 => "(?s).{0,12}".prop_map(|text| Input::Event(Event::Paste(text))),
        2 => any::<bool>().prop_map(Input::Grow),
        1 => Just(Input::Tick),
    ]
}

/// What a damaged or foreign file can hold: any names, figures and times, or none.
fn strange() -> impl Strategy<Value = Profile> {
    let figure = || prop_oneof![0..5_u64, any::<u64>(), Just(u64::MAX)];
    let name = || prop::collection::vec(select(b"//ab.* \\\"\xff\x1b".to_vec()), 0..10);
    let row = (name(), name(), figure(), prop::option::of(figure()), 0..500_u16);
    (prop::collection::vec(row, 0..8), figure(), figure(), any::<bool>()).prop_map(
        |(rows, start, length, is_graph)| {
            let mut builder = Builder::default();
            for (path, function, count, time, bucket) in rows {
                let key = build!(RowKey {
                    path: builder.path(&path),
                    stack: builder.frame(Default::default(), &function),
                    syscall: builder.syscall(&function),
                    actor: builder.actor(&Arc::default())
                });
                let mut figures =
                    build!(Figures { count, time: time.map(Nanos), read: time.map(Bytes) });
                figures.latencies.add(bucket, count);
                let row = builder.row(key);
                builder.add(row, &figures);
            }
            let (origin, lacks_fields) =
                if is_graph { (Origin::FlameGraph, vec![Field::Path]) } else { Default::default() };
            let source = build!(Source { id: SourceId(7), origin, lacks_fields });
            let span = Span { start: Timestamp(start), end: Timestamp(start) + Nanos(length) };
            [Arc::new(builder.seal(Arc::new(source), span))].into_iter().collect()
        },
    )
}

fn profile() -> impl Strategy<Value = Profile> {
    let generated = (any::<u64>(), 0..14_u64, 0..30_usize, any::<bool>());
    let generated = generated.prop_map(|(seed, seconds, rows, stacks)| {
        build!(Generator { seed, host: format!("db{}", seed % 2), seconds, rows, stacks }).profile()
    });
    let part = prop_oneof![generated, strange(), (25..=30_usize).prop_map(shop::until)];
    prop::collection::vec(part, 1..3)
        .prop_map(|parts| parts.iter().flat_map(Profile::segments).cloned().collect())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 200, ..ProptestConfig::default() })]

    #[test]
    fn nothing_makes_it_panic_or_draw_a_control_character(
        profile in profile().no_shrink(),
        mode in select(&[Mode::Live, Mode::Replay][..]),
        palette in select(&[Palette::Mono, Palette::Ansi16, Palette::Ansi256][..]),
        inputs in prop::collection::vec((input(), prop::bool::weighted(0.8)), 0..40),
    ) {
        let mut count = profile.segments().len().div_ceil(2);
        let first = |count| profile.segments().iter().take(count).cloned().collect::<Profile>();
        let mut screen = Driver::new(first(count), build!(Options { mode, palette }), 100, 26);
        for (input, answered) in inputs {
            match input {
                Input::Event(event) => screen.send(&event),
                Input::Grow(compact) => {
                    count += 7;
                    screen.app.update(if compact { first(count).compact(Bytes(8_000)) } else { first(count) });
                }
                Input::Tick => screen.app.tick(),
            }
            if answered {
                prop_assert!(!screen.answer().app.is_waiting());
            }
            prop_assert!(screen.draw().content.iter().all(|cell| !cell.symbol().contains(char::is_control)));
        }
    }
}
