//! What keys and clicks do. The figures are worked out from the table in `shop`.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use iortop_profile::model::generate::{Generator, unique_files};
use iortop_profile::model::{Builder, Field, Metric, Profile, RowKey, Sample, Source};
use iortop_profile::query::Column;
use iortop_profile::{Bytes, Op, Span, build};
use iortop_tui::app::Options;
use iortop_tui::effect::{Content, Effect, WriteRequest};
use iortop_tui::{Mode, Palette};
use ratatui::style::Color;

use crate::driver::{Driver, key};
use crate::shop;

const WAL: &str = "/var/lib/pg/wal/0000000100A7";

fn live(seconds: usize) -> Driver {
    Driver::new(shop::until(seconds), build!(Options { mode: Mode::Live }), 160, 50)
}

fn replay(seconds: usize) -> Driver {
    Driver::new(shop::until(seconds), Options::default(), 160, 50)
}

fn last_write(screen: &mut Driver) -> WriteRequest {
    match screen.effects.pop() {
        Some(Effect::Write(request)) => *request,
        other => panic!("{other:?} writes no file"),
    }
}

#[test]
fn a_window_shows_rates_and_everything_shows_totals() {
    // 100 writes of 8 KiB and 100 syncs a second.
    live(20)
        .shows("CALLS/s")
        .shows(" 200 0 800K ")
        .press("ww")
        .lacks("CALLS/s")
        .shows(" 4.0k 0 16M ");
}

#[test]
fn the_selection_stays_on_its_row_while_rows_reorder() {
    let mut screen = live(20);
    screen.selects(WAL).press("↓").selects("/2619");
    screen.app.update(shop::until(26));
    screen
        .shows("photo-25.jpg")
        .selects("/2619")
        .press("←")
        .selects("/2619")
        .press("r")
        .selects("/2619");
}

#[test]
fn arrows_reach_columns_that_a_narrow_screen_has_dropped() {
    let mut screen = Driver::new(shop::until(20), Options::default(), 80, 24);
    screen.lacks("MISS").press("←←←←").shows("MISS▼").selects("local.conf");
    screen.press("→→").shows("TOP PROCESS▲").selects("postgres").press("r").selects("shop 930");
}

#[test]
fn a_frozen_picture_stays_and_is_what_is_saved() {
    let mut screen = live(10);
    let before = screen.press(" ").text();
    screen.app.update(shop::until(30));
    assert_eq!(screen.text(), before);
    let Content::Snapshot { frozen, .. } = last_write(screen.press("s")).content else { panic!() };
    assert_eq!(frozen.as_deref(), Some(&shop::until(10)));
    screen.press(" ").shows("live 00:30").shows("media.tar");
    assert!(matches!(
        last_write(screen.press("s")).content,
        Content::Snapshot { frozen: None, .. }
    ));
}

#[test]
fn stepping_freezes_and_can_pass_the_frozen_moment() {
    let mut screen = live(20);
    screen.press("{").shows("frozen").shows("5 s to 14:02:10").shows("upload-7 (deleted)");
    screen.press("{[").shows("to 14:02:01").shows("this is the start");
    screen.app.update(shop::until(30));
    screen.press("}}").shows("to 14:02:21").shows("backup.log").press(" ").shows("last 5 s");
}

#[test]
fn a_replay_plays_from_its_start_and_stops_at_its_end() {
    let mut screen = replay(3);
    screen.press(" ").shows("playing").shows("1 s to 14:02:01");
    (0..3).for_each(|_| screen.app.tick());
    screen.shows("1 s to 14:02:03").lacks("playing");
}

#[test]
fn the_end_of_the_command_opens_the_window_to_its_whole_run() {
    let mut screen = live(20);
    screen.lacks("upload-7").app.end("exited 0".into());
    screen.shows("exited 0").shows("upload-7");
}

#[test]
fn the_filter_applies_as_it_is_typed_and_esc_takes_it_back() {
    let mut screen = replay(26);
    screen.press("/medi").lacks(WAL).shows("media.tar").press("\x1b").shows(WAL);
    screen.press("/comm=tar opp=read\n").shows("did you mean `op`?").shows("media.tar").lacks(WAL);
    screen.press("⌫⌫⌫⌫⌫⌫=read\n").lacks("/backup").press("2").shows("tar cf").lacks("postgres");
    screen.press("F").shows("filter: comm=tar").lacks("op=read").press("F").shows("postgres");
}

#[test]
fn any_row_can_be_filtered_on_whatever_its_name() {
    let mut screen = replay(10);
    screen.click("猫").press("f").shows("10 calls").selects(r"猫 <b>\x1b[2J\x0a.png").lacks(WAL);
}

#[test]
fn details_lead_from_a_file_to_its_process_and_the_script_that_started_it() {
    let mut screen = replay(26);
    screen.press("/backup.log\n\n").selects("sh 4107 ← backup.sh ← cron ← systemd");
    screen.shows("since 14:02:20").press("\n").shows("4100 /bin/sh /etc/cron.hourly/backup.sh");
    screen.press("\x1b").selects("sh 4107").press("\x1b").selects("/var/log/backup.log");
}

#[test]
fn a_file_is_found_by_its_hostpath_and_its_details_give_that() {
    let mut screen = replay(26);
    screen.press("/hostpath=/var/lib/docker\n").selects("/backup/media.tar").lacks("access.log");
    screen
        .press("\n")
        .shows("hostpath /var/lib/docker/volumes/nightly/_data/media.tar, volume nightly");
}

#[test]
fn keys_typed_ahead_wait_for_their_rows() {
    let mut screen = replay(26);
    screen.answer();
    "2↓\n".chars().for_each(|c| screen.send(&key(c)));
    screen.shows("command tar cf");
}

#[test]
fn esc_and_the_next_key_are_told_apart_when_they_arrive_together() {
    let mut screen = replay(26);
    screen.press("/wal").send(&Event::Key(KeyEvent::new(KeyCode::Char('3'), KeyModifiers::ALT)));
    screen.shows("SYSCALL").lacks("wal");
}

#[test]
fn a_call_in_flight_has_a_row_before_it_has_figures() {
    let mut screen = live(30);
    screen.shows("1 in flight").selects("/mnt/nfs/prices.csv ! read 4.0s");
    screen
        .press("\n")
        .shows("IN FLIGHT")
        .selects("shop 930")
        .press("2")
        .selects("shop ! read 4.0s");
    screen.press("[[[").lacks("in flight");
}

#[test]
fn branches_fold_and_unfold() {
    let mut screen = replay(20);
    screen.press("t").lacks("local.conf").click("/etc/shop/").press("+").shows("local.conf");
    screen.press("↓-").lacks("local.conf").selects("/etc/shop/");
    replay(26).press("2t").click("cron").press("-").lacks("tar cf").press("+").shows("tar cf");
}

#[test]
fn the_flame_graph_is_walked_zoomed_and_searched() {
    let mut screen = replay(30);
    screen.press("4↓").selects("postgres").press("→").selects("tar").press("\n").lacks("▏postgres");
    screen.press("\x1b").shows("▏postgres").selects("tar");
    // 3,000 syncs and 3,000 writes, of 25,991 calls.
    screen.press("m↓\n").shows("by count").press("/pg/wal\n").shows("1 frame, 23% of all");
    screen.press("n").shows("postgres › /var/lib/pg/wal").press("f").shows("6.0k calls");
    screen
        .press("o⇲\n\x15errno,opp")
        .shows("did you mean `op`?")
        .press("⌫\n")
        .shows("errno,op by count");
}

#[test]
fn frames_too_narrow_to_draw_are_merged_and_lead_to_a_list() {
    let options =
        build!(Options { by: vec![Field::Comm, Field::Name], metric: Some(Metric::Count) });
    let mut screen = Driver::new(unique_files(500), options, 80, 24);
    screen.press("⇲").selects("+500").shows("100% of all").press("\n").shows("row 1 of 500");
}

#[test]
fn a_band_of_the_histogram_leads_to_its_calls() {
    let mut screen = replay(30);
    screen.press("5").click("8.4ms").press("\n").shows("photo-29.jpg").lacks("fdatasync");
    screen.press("\x1b").shows("Latency of calls").lacks("filter:");
}

#[test]
fn a_finding_leads_to_its_rows_and_back() {
    let mut screen = replay(20);
    screen.shows("Findings (1)").press("7").selects("deleted-file-writes").press("\n");
    screen
        .selects("/tmp/upload-7")
        .lacks(WAL)
        .press("\x1b")
        .selects("deleted-file-writes")
        .press("1")
        .shows(WAL);
}

#[test]
fn a_baseline_shows_what_came_and_what_went() {
    let mut screen = live(10);
    screen.press("b").shows(" 200 0 800K ").app.update(shop::until(26));
    assert!(screen.line("media.tar").contains(" +64 0 +4.0M "));
    assert!(screen.line("upload-7").contains(" -10 0 -640K "));
    assert!(screen.line(WAL).contains(" >99% 0 0 0 "));
    screen.press("b").shows(" 200 0 800K ").lacks("upload-7");
}

#[test]
fn the_mouse_switches_sorts_selects_and_opens() {
    let mut screen = replay(26);
    screen
        .click("Syscalls")
        .click("CALLS")
        .shows("CALLS▼")
        .selects("pread64")
        .click("CALLS")
        .shows("CALLS▲");
    screen.click("openat").selects("openat").click("openat").shows("EACCES: Permission denied");
}

#[test]
fn a_replay_opens_in_the_saved_view_unless_flags_say_otherwise() {
    let mut first = replay(26);
    let saved = first.press("2t→r/user=root\n").text();
    let options = build!(Options { saved_view: first.app.saved_view() });
    let opened = Driver::new(shop::until(26), options.clone(), 160, 50).text();
    let notice = "the filter was saved with this file, and hides calls; F clears it";
    assert_eq!(opened.replace(&format!(" {notice}"), ""), saved);

    let span = Some(Span { start: shop::moment(5), end: shop::moment(7) });
    let (by, metric, filter) = (vec![Field::Ext], Some(Metric::Bytes), "shop".parse().ok());
    let mut screen = Driver::new(
        shop::until(26),
        build!(Options { by, metric, filter, span, top: Some(1), ..options }),
        160,
        50,
    );
    screen
        .shows("BYTES▼")
        .shows("14:02:05 to 14:02:07")
        .selects("(none)")
        .shows("1.2M")
        .lacks("png");
}

/// `name=value` for each word.
fn settings(text: &str) -> Vec<(String, String)> {
    let pairs = text.split_whitespace().filter_map(|word| word.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

#[test]
fn a_view_that_version_0_1_saved_is_restored_whole() {
    let mut saved = settings(
        "view=processes filter=user=root flame.by=dir,syscall flame.metric=bytes latency.gaps=true
         files.group=ext files.tree=false files.sort=errors files.reversed=true
         processes.group=pid processes.tree=true processes.sort=cpu processes.reversed=false
         syscalls.group=op syscalls.tree=false syscalls.sort=errnos syscalls.reversed=false",
    );
    let mut screen =
        Driver::new(shop::until(26), build!(Options { saved_view: saved.clone() }), 160, 50);
    let mut saved_again = screen.app.saved_view();
    saved.sort();
    saved_again.sort();
    assert_eq!(saved_again, saved);
    screen.shows("CPU▼").shows("▾ cron").lacks("postgres").press("1").shows("EXT").shows("ERR▲");
    screen.press("4").shows("dir,syscall by bytes").press("5").shows("Gap between");
}

#[test]
fn what_a_saved_view_has_wrong_or_from_a_later_release_is_skipped() {
    let saved_view = settings(
        "view=later later.sort=time files.group=pid files.sort=later files.reversed=true
         flame.by=comm,comm flame.search=wal filter=pth=/srv",
    );
    let mut screen = Driver::new(shop::until(26), build!(Options { saved_view }), 160, 50);
    screen.shows("the saved filter was left off").shows("PATH").shows("TIME▲").shows(WAL);
    screen.press("4").shows("comm,path,syscall by time").lacks("1 frame");
}

#[test]
fn every_metric_sorts_a_table_and_is_in_the_menu() {
    for &metric in Metric::ALL {
        let mut screen =
            Driver::new(shop::until(5), build!(Options { metric: Some(metric) }), 80, 50);
        screen.shows(&format!("{}▼", Column::Metric(metric).short_heading()));
        screen.press("m").shows(&format!("{metric} {}", metric.description()));
    }
}

#[test]
fn every_field_can_be_grouped_by() {
    for &field in Field::ALL {
        let mut screen = Driver::new(shop::until(5), build!(Options { by: vec![field] }), 80, 24);
        screen.press("4").shows(&format!("{field} by time")).press("o⇲\n").shows(field.name());
    }
}

#[test]
fn a_saved_filter_is_pointed_out_with_the_key_that_clears_it() {
    for (filter, label, key) in [("user=root", "F", "F"), ("user=root op=read", "Ctrl-R", "\x12")] {
        let saved_view = vec![("filter".to_owned(), filter.to_owned())];
        let options = build!(Options { saved_view });
        let mut screen = Driver::new(shop::until(26), options.clone(), 80, 24);
        screen.press("2").shows(&format!("hides calls; {label} clears it"));
        screen.press(key).lacks("hides calls").lacks("filter:");
        let own = build!(Options { filter: filter.parse().ok(), ..options });
        Driver::new(shop::until(26), own, 80, 24).lacks("hides calls");
    }
}

#[test]
fn the_metric_errors_sorts_by_all_failed_calls_as_in_a_report() {
    let options = build!(Options { metric: Some(Metric::Errors) });
    Driver::new(shop::until(26), options, 160, 50).shows("FAILED▼");
}

#[test]
fn an_export_is_of_what_is_on_screen() {
    let mut screen = live(26);
    let WriteRequest { path, content: Content::Export(export), .. } =
        last_write(screen.press("g/tar\ne\n"))
    else {
        panic!()
    };
    assert_eq!(path, Some("iortop-files.csv".into()));
    assert_eq!(
        (export.query.by, export.query.filter.to_string()),
        (vec![Field::Dir], "tar".into())
    );
    assert_eq!(export.query.span, Some(Span { start: shop::moment(21), end: shop::moment(26) }));
    assert!(export.text.contains("/srv/media/2024"));
}

#[test]
fn an_empty_view_says_why() {
    live(0).shows("The first figures come within a second");
    live(20).press("/nginx\n").shows("Nothing matches nginx");
    live(20).press("/upload\n").shows("The last were at 14:02:12");
    live(20).press("7").shows("No findings");
    Driver::new(Profile::default(), Options::default(), 80, 24).shows("No file I/O");
}

#[test]
fn folded_detail_is_announced() {
    let folded = build!(Generator { rows: 400 }).profile().compact(Bytes(20_000));
    Driver::new(folded, Options::default(), 120, 30).shows("detail folded");
}

#[test]
fn a_change_from_the_baseline_is_put_in_doubt_where_names_were_folded() {
    let generator = build!(Generator { seconds: 2, rows: 4000 });
    let mut folded = generator.profile().compact(Bytes(40_000));
    let mut screen = Driver::new(folded.clone(), Options::default(), 120, 30);
    screen.press("b").lacks("may only be folding");
    folded.merge(&build!(Generator { seed: 9, seconds: 9, rows: 5 }).profile());
    screen.app.update(folded);
    screen.shows("may only be folding");
}

#[test]
fn each_palette_keeps_to_its_colours() {
    for palette in [Palette::Mono, Palette::Ansi16] {
        let mut screen = Driver::new(shop::until(30), build!(Options { palette }), 160, 50);
        for view in ["1", "\n", "2", "3", "4", "5", "6", "7", "?"] {
            let cells = screen.press(view).answer().draw().content;
            let allowed = |colour| match colour {
                Color::Indexed(_) | Color::Rgb(..) => false,
                _ => palette == Palette::Ansi16 || colour == Color::Reset,
            };
            assert!(
                cells.iter().all(|cell| allowed(cell.fg) && allowed(cell.bg)),
                "{palette:?} {view:?}"
            );
        }
    }
}

#[test]
fn when_no_file_stands_out_the_busiest_directories_are_named() {
    // Without the log, ten photos of 576 ms each are 5.76 s of 6.47 s.
    let mut screen = Driver::new(shop::until(30), Options::default(), 100, 16);
    screen.lacks("most time in").press("/!wal\n").shows("most time in /srv/media/2024 89%");
}

#[test]
fn stacks_show_in_the_details_and_among_the_orders_of_the_flame_graph() {
    let profile = build!(Generator { stacks: true }).profile();
    let mut screen = Driver::new(profile, Options::default(), 160, 50);
    screen
        .press("/syscall=pread64 comm=postgres\n\n")
        .shows("read_block ←")
        .press("4")
        .lacks("read_block");
    screen.press("o↓\n").shows("comm,stack,syscall").shows("▏read_block");
    replay(5).press("o").shows("dir,syscall").lacks("stack");
}

#[test]
fn lost_calls_and_the_notes_of_the_source_are_always_in_sight() {
    let (mut builder, notes) = (Builder::default(), vec!["stacks are sampled".into()]);
    builder.lose(1200);
    let span = Span { start: shop::moment(5), end: shop::moment(6) };
    let mut profile = shop::until(5);
    profile.push(builder.seal(build!(Source { notes }).into(), span).into());
    let mut screen = Driver::new(profile, Options::default(), 80, 24);
    screen.shows("lost 1.2k").press("4").shows("lost 1.2k").shows("stacks are sampled");
}

#[test]
fn disk_bytes_with_an_unknown_part_are_shown_as_a_lower_bound() {
    let mut builder = Builder::default();
    for (path, disk_read) in [("/data/local", Some(Bytes(1024))), ("/data/remote", None)] {
        let path = builder.path(path.as_bytes());
        let row = builder.row(build!(RowKey { path, op: Op::Read }));
        builder.record(row, &build!(Sample { read: Bytes(4096), disk_read }));
    }
    let span = Span { start: shop::moment(0), end: shop::moment(1) };
    let profile = [builder.seal(Source::default().into(), span).into()].into_iter().collect();
    let mut screen = Driver::new(profile, Options::default(), 200, 50);
    screen.shows("read 8.0K (disk ≥1.0K)");
    assert!(!screen.line("/local").contains('≥'));
}
